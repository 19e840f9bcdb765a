"""Finding the scans of a BIDS dataset, by listing only the folders of the participants asked for."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from adwf.dataset.dicom import CONVERT, DICOM_ENDINGS, refuse_dicom
from adwf.dataset.names import (
    IMAGE_EXTENSIONS,
    LABEL,
    BidsFile,
    Folder,
    list_folder,
    merged_metadata,
    nearest_file,
)
from adwf.dataset.pairing import FieldMap, Image, find_field_map, find_reverse
from adwf.errors import InputError, gathered
from adwf.files import StrPath, require_content

# Entities that tell forms of one acquisition apart. Derivative names leave them out.
_FORM_ENTITIES = ("part", "space", "res", "desc")
_NATIVE_SPACES = (None, "ACPC", "T1w", "individual", "orig")


@dataclass(frozen=True)
class Selection:
    """The part of a BIDS dataset to process. The default is all of it.

    Parameters
    ----------
    participants : tuple of str, default=()
        Labels without ``sub-``, such as ``("01", "02")``. Empty means everyone.
    sessions : tuple of str, default=()
        Labels without ``ses-``. Empty means every session.
    batch : tuple of (int, int), default=(1, 1)
        ``(i, n)`` deals the selected participants into n batches and takes batch i, counting from 1. So
        ``(2, 3)`` takes the second participant, the fifth, the eighth and so on.
    """

    participants: tuple[str, ...] = ()
    sessions: tuple[str, ...] = ()
    batch: tuple[int, int] = (1, 1)


@dataclass(frozen=True)
class Scan:
    """A diffusion scan. With a `problem` it cannot be processed, and the other fields may be empty.

    `later_parts` are the other runs of a split acquisition, which goes by the name of its first.
    """

    stem: str
    image: Image
    bvec_file: Path | None = None
    preprocessed: bool = False
    mask_file: Path | None = None
    reverse: Image | None = None
    field_map: FieldMap | None = None
    problem: InputError | None = None
    later_parts: tuple[Scan, ...] = ()

    @property
    def path(self) -> Path:
        return self.image.file.path

    @property
    def files(self) -> tuple[Path, Path, Path]:
        """The image, its b-values and its b-vectors."""
        assert self.image.bval_file and self.bvec_file
        return self.path, self.image.bval_file, self.bvec_file


@dataclass(frozen=True)
class Visit:
    """`participant` is `sub-X`, and `session` is `ses-Y` or None."""

    participant: str
    session: str | None
    scans: tuple[Scan, ...] = ()
    t1_files: tuple[Path, ...] = ()

    @property
    def name(self) -> tuple[str, str | None]:
        return self.participant, self.session

    @property
    def stem(self) -> str:
        return f"{self.participant}_{self.session}" if self.session else self.participant


@dataclass
class Dataset:
    """`problems` are files and folders that had to be refused; `notes` tell what else was passed over."""

    root: Path
    participants: list[str]  # all of them, whatever the selection
    visits: list[Visit] = field(default_factory=list)
    problems: list[InputError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def index_dataset(bids_dir: StrPath, selection: Selection = Selection()) -> Dataset:
    """List the visits of a raw BIDS dataset, or of QSIPrep's derivatives. Reads names and JSON only."""
    root = list_folder(Path(bids_dir).absolute())
    dataset = Dataset(root.path, _subfolders(root, "sub-"))
    first, step = selection.batch
    chosen = [name for name in dataset.participants if is_selected(name, selection.participants)]
    for participant in chosen[first - 1 :: step]:
        with gathered(dataset.problems):
            for session, folders in _visit_folders(root, participant, dataset):
                if is_selected(session, selection.sessions):
                    dataset.visits.append(_read_visit(Visit(participant, session), folders, dataset))
    return dataset


def refuse_dicom_only(dataset: Dataset, selection: Selection) -> None:
    """Raise InputError if the folder has DICOM files where it should have images."""
    is_whole = selection == Selection() or not dataset.participants
    if is_whole and not any(visit.scans or visit.t1_files for visit in dataset.visits):
        refuse_dicom(dataset.root)


def is_selected(name: str | None, labels: Sequence[str]) -> bool:
    """Whether `sub-X` or `ses-X` is among the labels."""
    return not labels or (name is not None and name.partition("-")[2] in labels)


def _subfolders(folder: Folder, prefix: str) -> list[str]:
    names = (name for name in folder.other_names if name.startswith(prefix))
    return [name for name in names if "." not in name or (folder.path / name).is_dir()]


def _visit_folders(
    root: Folder, participant: str, dataset: Dataset
) -> Iterator[tuple[str | None, list[Folder]]]:
    """Each visit of a participant, with the folders from the root down to it."""
    top = _labelled_folder(root.path / participant)
    sessions = _subfolders(top, "ses-")
    # Beside sessions, QSIPrep keeps an anat folder that is no visit.
    has_own_scans = "dwi" in top.other_names or (
        "anat" in top.other_names and any(map(_is_raw_t1, list_folder(top.path / "anat").files))
    )
    if has_own_scans or not sessions:
        yield None, [root, top]
    for session in sessions:
        with gathered(dataset.problems):
            yield session, [root, top, _labelled_folder(top.path / session)]


def _labelled_folder(path: Path) -> Folder:
    if not re.fullmatch(LABEL, path.name.partition("-")[2]):
        raise InputError(
            path,
            "the label in this folder's name is not a valid BIDS label",
            "Rename it so that only letters and digits follow sub- or ses-",
        )
    return list_folder(path)


def _read_visit(visit: Visit, above: list[Folder], dataset: Dataset) -> Visit:
    present = [name for name in ("dwi", "fmap", "anat") if name in above[-1].other_names]
    folders = {name: list_folder(above[-1].path / name) for name in present}
    for folder in folders.values():
        strays = (name for name in folder.other_names if name.endswith(IMAGE_EXTENSIONS))
        dataset.notes += [
            f"{folder.path / name} is ignored, because its name does not follow BIDS." for name in strays
        ]
        names = (*folder.other_names, *(file.path.name for file in folder.files))
        if any(name.lower().endswith(DICOM_ENDINGS) for name in names):
            dataset.notes.append(f"The DICOM files in {folder.path} are ignored. {CONVERT}.")

    def images(datatype: str) -> Iterator[BidsFile]:
        for file in folders[datatype].files if datatype in folders else ():
            if not file.is_image:
                continue
            if _is_filed_rightly(file, visit):
                yield file
            else:
                cause = (
                    "the participant or session in its name does not match its folder, "
                    f"{Path(visit.participant, visit.session or '')}"
                )
                dataset.problems.append(
                    InputError(
                        file.path,
                        cause,
                        f"Rename it to begin with {visit.stem}_, or move it to the right folder",
                    )
                )

    t1_files = tuple(file.path for file in images("anat") if _is_raw_t1(file))
    dwi_images = list(images("dwi"))
    scans = [_read_scan(forms, dwi_images, [*above, folders["dwi"]]) for forms in _group_forms(dwi_images)]
    scans = _join_parts(scans)
    if dwi_images and not scans:
        dataset.notes.append(
            f"No diffusion scan was found in {folders['dwi'].path}: none of its images is a magnitude image "
            "whose name ends in _dwi."
        )

    partners = [scan.image for scan in scans if not scan.problem and scan.path.exists()]
    for file in filter(_is_magnitude, images("fmap")) if scans else ():
        try:
            require_content(file.path)
            partners.append(_read_image(file, [*above, folders["fmap"]]))
        except InputError as problem:
            dataset.notes.append(f"A field map is ignored. {problem}")
    paired = (
        replace(
            scan, reverse=find_reverse(scan.image, partners), field_map=find_field_map(scan.image, partners)
        )
        for scan in scans
    )
    return replace(visit, scans=tuple(paired), t1_files=t1_files)


def _join_parts(scans: list[Scan]) -> list[Scan]:
    """Runs that share a MultipartID are one scan, unless they were distorted or weighted differently."""
    runs = defaultdict(list)
    for scan in sorted(scans, key=lambda scan: re.sub(r"\d+", lambda run: run[0].zfill(9), scan.stem)):
        metadata = scan.image.metadata
        alike = [metadata.get(key) for key in ("MultipartID", "PhaseEncodingDirection", "EchoTime")]
        runs[str(alike) if alike[0] and not scan.preprocessed else scan.stem].append(scan)
    joined = {
        first.stem: replace(
            first,
            later_parts=tuple(rest),
            problem=next((s.problem for s in (first, *rest) if s.problem), None),
        )
        for first, *rest in runs.values()
    }
    return [joined[scan.stem] for scan in scans if scan.stem in joined]


def _is_filed_rightly(file: BidsFile, visit: Visit) -> bool:
    session = file.entities.get("ses")
    return (f"sub-{file.entities.get('sub')}", session and f"ses-{session}") == visit.name


def _is_magnitude(file: BidsFile) -> bool:
    return file.entities.get("part", "mag") == "mag"


def _is_raw_t1(file: BidsFile) -> bool:
    derived = file.entities.keys() & {"desc", "space"}
    return file.is_image and file.suffix == "T1w" and _is_magnitude(file) and not derived


def _group_forms(images: list[BidsFile]) -> list[list[BidsFile]]:
    """Per acquisition, its preferred files: one, unless nothing tells them apart."""

    def rank(file: BidsFile) -> tuple[bool, bool]:
        return file.entities.get("space") not in _NATIVE_SPACES, file.entities.get("desc") != "preproc"

    forms = defaultdict(list)
    for file in images:
        if file.suffix == "dwi" and _is_magnitude(file):
            forms[file.stem(without=_FORM_ENTITIES)].append(file)
    return [[file for file in files if rank(file) == min(map(rank, files))] for files in forms.values()]


def _read_image(file: BidsFile, folders: list[Folder]) -> Image:
    return Image(file, merged_metadata(file, folders), nearest_file(file, ".bval", folders))


def _read_scan(forms: list[BidsFile], neighbours: list[BidsFile], folders: list[Folder]) -> Scan:
    file = forms[0]
    stem, image = file.stem(without=_FORM_ENTITIES), Image(file, {})
    try:
        if len(forms) > 1:
            raise InputError(
                file.path,
                f"{forms[1].path.name} is another file of the same scan, and adwf cannot tell which to use",
                "Remove one of the two",
            )
        image, bvec_file = _read_image(file, folders), nearest_file(file, ".bvec", folders)
        for extension, found in ((".bval", image.bval_file), (".bvec", bvec_file)):
            if not found:
                name = f"{file.stem()}_dwi{extension}"
                remedy = (
                    f"Put {name} in the same folder. If the image has only b0 volumes, move it to fmap/ and "
                    "end its name in _epi"
                )
                raise InputError(file.path, f"it has no {extension} file", remedy)
    except InputError as problem:
        return Scan(stem, image, problem=problem)
    mask_entities = file.entities | {"desc": "brain"}
    masks = (other.path for other in neighbours if (other.suffix, other.entities) == ("mask", mask_entities))
    return Scan(stem, image, bvec_file, file.entities.get("desc") == "preproc", next(masks, None))
