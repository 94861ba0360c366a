"""Evaluations by version, the data sets of a version, the jobs of deleted things, and recording ids that last."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    connection = op.get_bind()
    op.add_column("jobs", sa.Column("subject_deleted", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("model_versions", sa.Column("dataset_ids", sa.JSON))
    op.add_column("recordings", sa.Column("acquisition", sa.Text))
    evaluations = op.create_table(
        "evaluations",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("version_id", sa.Text, nullable=False),
        sa.Column("result", sa.JSON, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_evaluations"),
    )
    op.create_index("ix_evaluations_version_id", "evaluations", ["version_id"])
    if connection.dialect.name == "sqlite":  # It would give a removed recording's id to the next one.
        with op.batch_alter_table("recordings", recreate="always", table_kwargs={"sqlite_autoincrement": True}):
            pass
    op.execute(
        """
        UPDATE jobs SET subject_deleted = true FROM (
            SELECT action, subject, max(time) AS time FROM audit
            WHERE action IN ('dataset.delete', 'model.delete') GROUP BY action, subject
        ) AS deletion
        WHERE deletion.subject = jobs.subject AND deletion.time > jobs.finished_at
            AND deletion.action = CASE jobs.kind WHEN 'dataset' THEN 'dataset.delete' ELSE 'model.delete' END
        """
    )
    _identify(connection, evaluations)


def _identify(connection: sa.Connection, evaluations: sa.Table) -> None:
    """Only names were stored. A name stood for what has it now, if that was there at the time."""
    datasets = {row.name: row for row in connection.execute(sa.text("SELECT name, id, created_at FROM datasets"))}

    def dataset_id(name: str, time: int) -> str | None:
        return datasets[name].id if name in datasets and datasets[name].created_at <= time else None

    query = sa.text("SELECT name, version, id, created_at, training FROM model_versions").columns(training=sa.JSON)
    versions = {(row.name, row.version): row for row in connection.execute(query)}
    update = sa.text("UPDATE model_versions SET dataset_ids = :ids WHERE id = :id")
    for row in versions.values():
        if request := row.training:
            names = filter(None, (*request["sources"], request["target"], request["validation"]))
            ids = {name: dataset_id(name, row.created_at) for name in names}
            connection.execute(update.bindparams(sa.bindparam("ids", ids, sa.JSON), id=row.id))
    done = "SELECT id, result, finished_at FROM jobs WHERE kind = 'evaluation' AND status = 'succeeded'"
    rows: list[dict[str, Any]] = []
    for job_id, result, time in connection.execute(sa.text(done).columns(result=sa.JSON)):
        version = versions.get((result["model"], result["version"]))
        if version and version.created_at <= time:
            known = {"dataset_id": dataset_id(result["dataset"], time), "training_data_known": bool(version.training)}
            kept = result | known | {"version_id": version.id}
            rows.append({"id": job_id, "version_id": version.id, "result": kept, "created_at": time})
    op.bulk_insert(evaluations, rows)
