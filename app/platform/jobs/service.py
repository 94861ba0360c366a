"""Submitting, reading and cancelling jobs, and knowing which workers are alive to take them."""

import uuid
from collections.abc import Collection, Mapping
from datetime import timedelta

import sqlalchemy as sa

from app.errors import ConflictError, NotFoundError, OverloadedError
from app.platform.audit import service as audit
from app.platform.jobs.queue import Queue
from app.platform.jobs.schemas import Job, JobQuery, Kind
from app.platform.jobs.tables import UNFINISHED, jobs, workers
from app.platform.runtime import Runtime
from app.platform.storage.columns import now
from app.platform.storage.paging import Page, page_of

_NO_WORKER = "No worker is running to take this job. Start one with `brinell worker`, or use `brinell serve`."


def new_id() -> str:
    return uuid.uuid4().hex


def upload_folder(job_id: str) -> str:
    """Where the blobs that a job reads are put before it is submitted. They are deleted when it ends."""
    return f"uploads/{job_id}"


def submit(
    runtime: Runtime, actor: str, kind: Kind, subject: str, params: Mapping[str, object], job_id: str | None = None
) -> Job:
    """Queue a job. Give it a `new_id` if blobs were put in its `upload_folder`."""
    job_id, queue = job_id or new_id(), runtime.part(Queue)
    with runtime.db.write() as connection:
        waiting = connection.scalar(sa.select(sa.func.count()).where(jobs.c.status == "queued")) or 0
        if accepted := waiting < runtime.settings.max_queued_jobs:
            connection.execute(
                jobs.insert(),
                {"id": job_id, "kind": kind, "subject": subject, "params": params, "status": "queued"}
                | {"progress": 0, "attempt": 0, "created_by": actor, "created_at": now()},
            )
            queue.enqueue(connection, job_id, kind)
    if not accepted:
        runtime.blobs.delete(upload_folder(job_id))
        raise OverloadedError(f"{waiting} jobs are waiting already. Let some finish, or cancel them.")
    return get(runtime, job_id)


def get(runtime: Runtime, job_id: str) -> Job:
    with runtime.db.read() as connection:
        row = connection.execute(sa.select(jobs).where(jobs.c.id == job_id)).mappings().first()
    if row is None:
        raise NotFoundError(f"There is no job {job_id!r}.")
    return _job(row, has_worker=row["finished_at"] is not None or bool(live_workers(runtime)))


def list_jobs(runtime: Runtime, query: JobQuery) -> Page[Job]:
    """Newest first."""
    has_worker = bool(live_workers(runtime))
    chosen = sa.select(jobs).filter_by(**query.model_dump(include={"status", "kind", "subject"}, exclude_none=True))
    with runtime.db.read() as connection:
        key: list[sa.ColumnElement[object]] = [jobs.c.created_at, jobs.c.id]
        return page_of(connection, chosen, key, query, lambda row: _job(row, has_worker), descending=True)


def latest(runtime: Runtime, count: int, subject: str | None = None) -> list[Job]:
    """The newest few, and every older one that has not ended. Newest first."""
    most = runtime.settings.max_queued_jobs
    queries = [JobQuery.model_construct(subject=subject, status=each, limit=most) for each in ("queued", "running")]
    queries.append(JobQuery(subject=subject, limit=count))
    found = {job.id: job for query in queries for job in list_jobs(runtime, query).items}
    return sorted(found.values(), key=lambda job: job.created_at, reverse=True)


def cancel(runtime: Runtime, actor: str, job_id: str) -> Job:
    """Stop a job. From this moment it can store nothing, though its worker may take a little longer to notice."""
    with runtime.db.write() as connection:
        stopped = connection.execute(
            jobs.update()
            .where(jobs.c.id == job_id, UNFINISHED, jobs.c.result.is_(None))
            .values(status="cancelled", message=None, finished_at=now())
        )
        if stopped.rowcount:
            audit.record(connection, actor, "job.cancel", job_id)
    job = get(runtime, job_id)
    if job.status != "cancelled":
        raise ConflictError("The job has finished its work, so it cannot be cancelled.")
    return job


def cancel_for_deleted(connection: sa.Connection, kinds: Collection[Kind], subject: str) -> int:
    """Cancel and count the unfinished jobs of a model or a data set that this transaction deletes.

    All its jobs are marked, so that none is taken for that of a later one with the same name.
    """
    its_jobs = jobs.update().where(jobs.c.kind.in_(kinds), jobs.c.subject == subject)
    stopping = its_jobs.where(UNFINISHED, jobs.c.result.is_(None))
    stopped = connection.execute(
        stopping.values(status="cancelled", message=f"{subject!r} was deleted.", finished_at=now())
    )
    connection.execute(its_jobs.values(subject_deleted=True))
    return stopped.rowcount


def heartbeat(runtime: Runtime, worker_id: str) -> None:
    """Record that a worker is alive, and forget those that have been silent for a day."""
    with runtime.db.write() as connection:
        stale = (workers.c.id == worker_id) | (workers.c.seen_at < now() - timedelta(days=1))
        connection.execute(workers.delete().where(stale))
        connection.execute(workers.insert(), {"id": worker_id, "seen_at": now()})


def sign_off(runtime: Runtime, worker_id: str) -> None:
    """Record that a worker has stopped, so that its jobs are taken over without waiting for its timeout."""
    with runtime.db.write() as connection:
        connection.execute(workers.delete().where(workers.c.id == worker_id))


def live_workers(runtime: Runtime) -> set[str]:
    """The ids of the workers whose last heartbeat is within the timeout."""
    since = now() - timedelta(seconds=runtime.settings.worker_timeout_s)
    with runtime.db.read() as connection:
        return set(connection.scalars(sa.select(workers.c.id).where(workers.c.seen_at > since)))


def _job(row: sa.RowMapping, has_worker: bool) -> Job:
    job = Job.model_validate(dict(row))
    if job.finished_at is None:
        job.result = None
        if not has_worker:
            job.message = _NO_WORKER
    return job
