"""An asset's two clocks: the times written on its readings, and the times at which they arrive."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from app.machines.times import EARLIEST

CLOCK_TOLERANCE = timedelta(minutes=5)
"""A reading dated further than this past its arrival comes from a clock that is wrong."""
LATE_IN_A_ROW = 3
"""So many late readings in a row are taken for history or a wrong clock."""
_YEAR = timedelta(days=365)
_UNSET_BEFORE = datetime(2001, 1, 1, tzinfo=UTC)
"""A clock that has lost its time starts again in 1970, 1980 or 2000."""
_ZONES = timedelta(hours=26)
"""The most that two time zones differ by."""
_HOUR_S = 3600
_PACE_S, _PACE_TOLERANCE = 600, 0.1
"""Late readings whose times advance as their arrivals do for this long, within this share, are live."""
_SHORTEST_TURN_S = 5.0
"""Arrivals closer than this may be a retry or a second sensor."""
_ESTABLISHED = 10
"""With so many readings in order, a point is in service, and those dated years ago are unlikely to be its history."""

_SHORTEST_TIMEOUT_S = 600.0
_TIMEOUT_WITHOUT_CADENCE_S = 86_400.0
_MISSED_TURNS = 3
_BURST_S = 60.0
"""Arrivals within this time count as one, so that a gateway's hourly burst sets an interval of an hour."""
_SILENCES = 12
_SPACINGS = 3
"""Enough for their median to pass over one outage, or one reading that was taken again."""


@dataclass(slots=True)
class Cadence:
    """The usual interval between an asset's arrivals, from which follows how long a silence is `no_data`."""

    arrived_at: datetime | None = None
    burst_began_at: datetime = EARLIEST
    silences_s: list[float] = field(default_factory=list)
    """The silence before each of the last few bursts."""
    spacing_s: float = 0.0
    """Between the times written on the last two readings."""
    spacings_s: list[float] = field(default_factory=list)
    """The last few of those."""

    def note_spacing(self, spacing_s: float) -> None:
        self.spacing_s, self.spacings_s = spacing_s, [*self.spacings_s, spacing_s][-_SPACINGS:]

    def arrive(self, now: datetime) -> None:
        if abs((now - self.burst_began_at).total_seconds()) >= _BURST_S:  # The server's clock may have been put back.
            self.burst_began_at = now
            if silence_s := self.silence_s(now):
                self.silences_s = [*self.silences_s, silence_s][-_SILENCES:]
        self.arrived_at = now

    def silence_s(self, now: datetime) -> float:
        """Since the last arrival."""
        return max((now - (self.arrived_at or now)).total_seconds(), 0.0)

    def timeout_s(self) -> float:
        """The silence that is `no_data`. The longest so far is passed over, since it may have been an outage.

        Readings are not expected more often than they are taken, however quickly a history of them was loaded.
        """
        arriving_s = sorted(self.silences_s)[-2:][0] if self.silences_s else 0.0
        taken_s = sorted(self.spacings_s)[_SPACINGS // 2] if len(self.spacings_s) == _SPACINGS else 0.0
        usual_s = max(arriving_s, taken_s) or min(self.spacing_s, _TIMEOUT_WITHOUT_CADENCE_S)
        return max(round(_MISSED_TURNS * usual_s, 0), _SHORTEST_TIMEOUT_S) if usual_s else _TIMEOUT_WITHOUT_CADENCE_S


@dataclass(slots=True)
class Shift:
    """How the readings of a clock that was reset are dated."""

    by: timedelta
    first: datetime
    last: datetime
    """As the clock wrote them, as is `first`."""
    began: datetime
    """The time of the last reading before the reset."""
    active: bool = True


@dataclass(slots=True)
class Timeline:
    """Decides which readings are late, and when a clock is wrong.

    A reading dated in the future is assessed like any other, since a gateway with a wrong clock still watches a real
    bearing. But it is not held against those dated properly: once the clock is put right, they are in order at once.
    """

    newest: datetime = EARLIEST
    """The latest time of any stored reading."""
    last: datetime = EARLIEST
    """The time of the last reading that was in order."""
    last_believed: datetime = EARLIEST
    """The same, among those that were not dated in the future."""
    in_order: int = 0
    late_in_a_row: int = 0
    first_late: tuple[datetime, datetime] | None = None
    """The time and the arrival of the first of those."""
    last_late: datetime = EARLIEST
    put_back_from: datetime = EARLIEST
    """What `last` was when the gateway's clock was last put back."""
    shift: Shift | None = None

    def dated(self, written: datetime) -> datetime:
        """The time under which a reading is stored, as far as is known before it is looked at."""
        shift = self.shift
        if shift and shift.first <= written <= shift.last + _YEAR * shift.active:
            return written + shift.by
        return written

    def was_reset(self, written: datetime) -> bool:
        """Whether a new reading comes from a clock that has just lost its time."""
        return written < _UNSET_BEFORE and written + _YEAR < self.last and self.dated(written) <= self.last

    def shift_from(self, written: datetime, arrival: datetime, cadence: Cadence) -> datetime:
        """Date this reading and those that follow it on from the last one, and give its time."""
        time = self.last + timedelta(seconds=max(cadence.spacing_s, cadence.silence_s(arrival), 1))
        began = self.shift.began if self.shift and self.shift.active else self.last
        self.shift = Shift(time - written, written, written, began)
        return time

    def explains_clash(self, time: datetime, written: datetime, arrival: datetime, cadence: Cadence) -> bool:
        """Whether another reading at a stored time comes from a clock that went back, and not from another sensor.

        Either it went back by the hour of summer time, or the reading came in its turn. It is then in order.
        """
        if time > self.last or self._resumes(written):
            return True
        back_s, spacing_s = (self.last - time).total_seconds(), cadence.spacing_s
        by_an_hour = 0 < spacing_s <= _HOUR_S and _HOUR_S - 1.5 * spacing_s < back_s <= _HOUR_S
        in_its_turn = back_s > 0 and cadence.silence_s(arrival) >= max(spacing_s / 2, _SHORTEST_TURN_S)
        if went_back := (by_an_hour or in_its_turn) and not self.late_in_a_row:
            self._put_back()
        return went_back

    def admit(self, time: datetime, written: datetime, arrival: datetime) -> bool:
        """Note a new reading that is stored under `time`, and say whether it is in order."""
        horizon, shift = arrival + CLOCK_TOLERANCE, self.shift
        if self.last_believed > horizon:  # The server's own clock was ahead.
            self.last_believed = EARLIEST
        if shift and shift.active:
            if self.dated(written) != written:
                shift.last = max(shift.last, written)
            elif self._resumes(written):
                shift.active, self.last, self.last_believed = False, shift.began, shift.began
        ahead = time > horizon
        if (self.last - _YEAR < time <= self.last) if ahead else time <= self.last_believed:
            if not self._keeps_pace(time, arrival):
                self.note_late(time, arrival)
                return False
            self._put_back()
        self.newest, self.last, self.in_order = max(self.newest, time), time, self.in_order + 1
        self.late_in_a_row, self.first_late = 0, None
        if not ahead:
            self.last_believed = time
        return True

    def note_late(self, time: datetime, arrival: datetime) -> None:
        self.newest, self.last_late, self.late_in_a_row = max(self.newest, time), time, self.late_in_a_row + 1
        self.first_late = self.first_late or (time, arrival)

    def start_at(self, time: datetime) -> None:
        """Make every reading up to `time`, which has passed, late."""
        self.newest, self.last_believed = max(self.newest, time), max(self.last_believed, time)

    def doubt(self) -> str | None:
        """Why the readings' times cannot be trusted."""
        if self.shift and self.shift.active:
            return (
                f"The gateway's clock was reset to {self.shift.first:%Y-%m-%d}. Its readings are assessed, and dated "
                "on from the last one before that. Set its clock."
            )
        if self.last < self.put_back_from - _ZONES:
            return f"The gateway's clock was put back from {self.put_back_from:%Y-%m-%d}. Set its clock."
        years_back = self.late_in_a_row >= LATE_IN_A_ROW and self.last_late < self.last - _YEAR
        if years_back and self.in_order >= _ESTABLISHED:
            return (
                f"The last {self.late_in_a_row:,} readings are dated over a year before earlier ones, and were taken "
                "for history. If they are live, set the gateway's clock."
            )
        return None

    def notice(self, late_readings: int) -> str | None:
        """Trouble with the times that leaves the point in sight. `late_readings` are those that are not assessed."""
        if self.late_in_a_row >= LATE_IN_A_ROW and late_readings:
            return (
                f"The last {self.late_in_a_row:,} readings are dated before one that came earlier, or before work that "
                "was logged. Unless they are a backlog, check the gateway's clock."
            )
        if self.last > self.last_believed:
            return "The last reading was dated in the future. Check the gateway's clock and offset."
        if self.last < self.put_back_from:
            return "The gateway's clock was put back. Its readings are assessed in the order in which they arrive."
        return None

    def _resumes(self, written: datetime) -> bool:
        """Whether a reset clock has been set again."""
        return bool(self.shift and self.shift.active and self.dated(written) == written > self.shift.began)

    def _keeps_pace(self, time: datetime, arrival: datetime) -> bool:
        if not self.first_late or self.late_in_a_row + 1 < LATE_IN_A_ROW:
            return False
        written_s, passed_s = (
            (end - start).total_seconds() for start, end in zip(self.first_late, (time, arrival), strict=True)
        )
        return passed_s >= _PACE_S and abs(written_s - passed_s) <= _PACE_TOLERANCE * passed_s

    def _put_back(self) -> None:
        self.put_back_from, self.last, self.last_believed = self.last, EARLIEST, EARLIEST
