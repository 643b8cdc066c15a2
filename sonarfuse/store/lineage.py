"""Which of two copies of a layer is the later one.

A revision number cannot tell, once a layer has been edited both in a project and in a pack. So a
layer also counts its saves in each project that it has been in.
"""

Lineage = dict[str, int]  # by project id


def saved_in(lineage: Lineage, project: str) -> Lineage:
    return {**lineage, project: lineage.get(project, 0) + 1}


def follows(later: Lineage, earlier: Lineage) -> bool:
    """Whether ``later`` has all the saves of ``earlier``, and more."""
    return later != earlier and joined(later, earlier) == later


def joined(first: Lineage, second: Lineage) -> Lineage:
    return {key: max(first.get(key, 0), second.get(key, 0)) for key in first | second}
