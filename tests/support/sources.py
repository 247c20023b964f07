from hpt._records import ReportRecord


def drain(source, ended=True):
    records = []
    while (more := source.read(ended)) is not None:
        records += more
    return records


def values(records):
    return [(r.name, r.step, r.value) for r in records if isinstance(r, ReportRecord)]
