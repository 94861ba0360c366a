import sqlalchemy as sa

from app.platform.storage.columns import Instant, Json, Serial, metadata

# One fault of one machine. `asset_id` is the point where it is strongest, and gives the machine.
alarms = sa.Table(
    "alarms",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("asset_id", sa.ForeignKey("assets.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("severity", sa.Text, nullable=False),
    sa.Column("raised_at", Instant, nullable=False, index=True),
    sa.Column("change_point", Instant, nullable=False),
    sa.Column("critical_at", Instant),
    sa.Column("acknowledged_at", Instant),
    sa.Column("acknowledged_by", sa.Text),
    sa.Column("shelved_until", Instant),
    sa.Column("closed_at", Instant, index=True),
    sa.Column("closed_by", sa.Text),
    sa.Column("finding", sa.Text),
    sa.Column("finding_by", sa.Text),
    sa.Column("finding_at", Instant),
    sa.Column("confirmed", sa.Boolean, nullable=False),
    sa.Column("dataset", sa.Text),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("fault", sa.Text),
    sa.Column("indicator", sa.Double),
    sa.Column("threshold", sa.Double),
    sa.Column("diagnosis", Json, nullable=False),
    sa.Column("evidence", Json),
    sa.Column("critical_reason", sa.Text),
    sa.Column("critical_diagnosis", Json),
    sa.Column("name", sa.Text),
    sa.Column("shelved_by", sa.Text),
    sa.Column("follows", sa.BigInteger),
    sqlite_autoincrement=True,  # An id that went out in a webhook must never name another alarm.
)

# Every point that shows an alarm's fault, the strongest among them.
alarm_points = sa.Table(
    "alarm_points",
    metadata,
    sa.Column("alarm_id", sa.ForeignKey("alarms.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("asset_id", sa.ForeignKey("assets.id", ondelete="CASCADE"), primary_key=True, index=True),
    sa.Column("since", Instant, nullable=False),
    sa.Column("concern", sa.Text, nullable=False),  # The key of the point's concern.
    # These three are as the point last reported them while the alarm was open.
    sa.Column("severity", sa.Text, nullable=False),
    sa.Column("fault", sa.Text),
    sa.Column("strength", sa.Double),
    sa.Column("cleared_at", Instant),  # The reading at which the point stopped showing it.
    sa.Column("until", Instant),  # The point's last reading when the alarm was closed.
    sa.Column("account", Json),  # The alarm's own reasons, diagnoses and evidence, should this point be the strongest.
)

alarm_notes = sa.Table(
    "alarm_notes",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("alarm_id", sa.ForeignKey("alarms.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("text", sa.Text, nullable=False),
    # These three are null for an old note that the audit trail could not date.
    sa.Column("action", sa.Text),
    sa.Column("created_by", sa.Text),
    sa.Column("created_at", Instant),
)
