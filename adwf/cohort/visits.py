"""Which row of a table belongs to which visit."""

from collections.abc import Sequence

from adwf.cohort.order import TableVisit, in_time_order

WINDOW_DAYS = 90


def find_partner(
    visit: TableVisit, siblings: Sequence[TableVisit], offered: Sequence[TableVisit]
) -> tuple[TableVisit | None, str]:
    """The one of a table's `offered` visits that is `visit`, and how that was decided.

    `siblings` are all the visits that the person has.
    """
    gaps = [(abs((o.day - visit.day).days), i) for i, o in enumerate(offered) if o.day and visit.day]
    for other in offered:
        if visit.key is not None and other.key == visit.key:
            # A code that a table gave twice stays with the earlier row, and the later may be the nearer.
            nearest_row = offered[min(gaps)[1]] if gaps and other.day else other
            return (other, "name") if nearest_row.session else (nearest_row, "date")
    if gaps:
        days, nearest = min(gaps)
        return (offered[nearest], "date") if days <= WINDOW_DAYS else (None, "")
    if len(offered) == 1 and offered[0].key is None:
        # A dated row is left to the visits that have dates, if any do.
        dated = offered[0].day and any(sibling.day for sibling in siblings)
        return (None, "") if dated else (offered[0], "person")
    first = offered[in_time_order(offered)[0][0]]
    if len(siblings) == 1 and visit.key is None:
        return first, "person" if len(offered) == 1 else "first"
    # A study's only session, called 01, is the baseline of a table that counts in months, and the reverse.
    if len(siblings) == 1 and {visit.key, first.key} == {"1", "m 0"}:
        return first, "first"
    return None, ""
