"""What a header means. Plate maps, sample sheets and tables of tracks share these words."""

import re
from typing import Literal, TypeAlias

from morphoscale.sources.plate_maps.doses import is_concentration, is_unit

Role: TypeAlias = Literal["treatment", "dose", "unit", "exclude", "factor", "replicate", "remark"]
"""A factor is biology beside the treatment, such as the genotype. Replicates and remarks are
bookkeeping, in which wells of one condition are expected to differ."""

WELL = ("well", "wellposition", "wellname", "wellid", "wells", "destinationwell")
ROW, COLUMN = ("row", "wellrow"), ("column", "col", "wellcol", "wellcolumn")
PLATE = (
    *("plate", "plateid", "platename", "platenumber", "plateno", "upid"),
    *("platebarcode", "assayplatebarcode", "destinationplatebarcode"),
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TREATMENT = _words(
    "condition treatment compound cpd drug perturbation perturbagen pert agent chemical "
    "inhibitor ligand stimulus stimulation molecule"
)
_DOSE = _words("dose dosage dosis concentration conc concn konzentration")
_EXCLUDE = _words("exclude excluded exclusion omit omitted")
_FACTOR = _words(
    "line cellline celltype genotype background strain clone gene sirna shrna sgrna guide "
    "knockdown knockout construct plasmid transfection mutation mutant variant medium media "
    "serum fbs fcs glucose oxygen hypoxia coating substrate matrix ecm stiffness density seeding "
    "growth culture pretreatment cotreatment irradiation induction"
)
_OF_CELLS = _words("cell line background clone variant matrix density growth")
_REPLICATE = _words(
    "replicate rep repeat donor patient animal mouse batch experiment exp dish biorep techrep"
)
_REMARK = _words(
    "note comment remark description operator user initial author barcode lot date stock volume "
    "vol source supplier vendor catalog catalogue smile inchikey cas solvent vehicle dmso "
    "passage file filename path"
)
# Words that may stand beside a role's own word without changing what it means.
_NEUTRAL = _words(
    "name iname id number no nr final well test first second third primary secondary "
    "biological technical bio tech experimental small group used a b c"
)
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")


def split_unit(header: str) -> tuple[str, str]:
    """`Dose (nM)`, `dose_nM` and `Dose in nM` are all a name and the unit `nM`."""
    if (match := _BRACKETED.fullmatch(header)) and match[2].casefold() not in _NEUTRAL:
        return match[1], match[2].removeprefix("in ").strip()
    for gap in re.finditer(r"[\s_.,:/-]+([Ii][Nn][\s_]+)?|(?<=[a-z]{3})(?=[NUM]M$|µ)", header):
        if is_unit(unit := re.sub(r"[\s_.]per[\s_.]|[_.]", "/", header[gap.end() :])):
            return header[: gap.start()], unit
    for word in re.finditer(r"[^\s_,()\[\]]+", header):
        if is_concentration(word[0]):
            return header[: word.start()] + header[word.end() :], word[0]
    return header, ""


def words_of(header: str) -> list[str]:
    """`Metadata_Drug1.Concs (nM)` is `drug`, `1`, `conc`."""
    name = re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", re.split(" in ", split_unit(header)[0])[0])
    found = re.findall(r"[^\W\d_]+|\d+", name.casefold())
    singular = [re.sub(r"(?<=\w{2}[^sui])s$", "", word) for word in found]
    return [word for word in singular if word != "metadata"]


def role_of(header: str) -> Role | None:
    """What a column, a grid or a sheet of this name holds. None if the name does not say."""
    words = {word for word in words_of(header) if not word.isdecimal()}
    telling = words - _NEUTRAL
    if words & _EXCLUDE:
        return "exclude"
    if words & _REMARK:
        return "remark"
    if telling and telling <= _REPLICATE:
        return "replicate"
    has_unit = is_concentration(split_unit(header)[1])
    if words & _DOSE and has_unit:
        return "dose"
    if words & _FACTOR or ("cell" in words and telling <= {"cell", "type", *_DOSE}):
        return "factor"
    if "unit" in words:
        return "unit" if words & _DOSE or telling <= {"unit", *_TREATMENT} else None
    if words & _DOSE or has_unit:
        return "dose"
    return "treatment" if telling and telling <= _TREATMENT else None


def is_plain(header: str) -> bool:
    """Whether a header is only its role's own words, unlike `GFP concentration`."""
    words = {word for word in words_of(header) if not word.isdecimal()}
    return bool(words) and words <= _TREATMENT | _DOSE | _EXCLUDE | _NEUTRAL | {"unit"}


def describes_wells(header: str) -> bool:
    """Whether a column of a table of cells may be about their well, unlike `local density`."""
    role, words = role_of(header), {w for w in words_of(header) if not w.isdecimal()} - _NEUTRAL
    if role == "factor":
        return words <= {"cell", "type", "condition", *_FACTOR} and not (
            len(words) == 1 and words & _OF_CELLS
        )
    return role not in (None, "remark")


def precedence(header: str) -> tuple[bool, bool, list[str], bool, bool]:
    """A sort key that puts first the column to take, of several with one role."""
    words = words_of(header)
    later = bool({"id", "number", "no"} & set(words))
    return words != ["condition"], not is_plain(header), rank_of(header), "dose" not in words, later


def rank_of(header: str) -> list[str]:
    """What tells `Drug 2` and `Dose 2` from the first drug and its dose, which have none."""
    ranks = {"b": "2", "second": "2", "secondary": "2", "c": "3", "third": "3"}
    words = (ranks.get(word, word) for word in words_of(header))
    return [word for word in words if word.isdecimal() and word != "1"]


def substance_of(header: str) -> str:
    """The `Taxol` of `Taxol conc. (nM)`."""
    known = _DOSE | _NEUTRAL | {"of"}
    return " ".join(
        part
        for part in re.findall(r"[^\s_.]+", split_unit(header)[0])
        if not set(words_of(part)) <= known
    )
