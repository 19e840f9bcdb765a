"""The commands and their options. Imports nothing heavy."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable
from functools import partial
from typing import Any

from adwf import __version__
from adwf.cli import values
from adwf.cli.study_options import add_study_options
from adwf.diffusion.settings import ENGINES, FIT_METHODS, NEIGHBORHOODS, DwiSettings

MODALITIES = ("dwi", "anat")

_OVERVIEW = """\
From a BIDS dataset to diffusion maps, FreeSurfer features, validated classifiers and reports.
For research, not diagnosis.

other commands, each with its own --help:
  adwf demo OUT_DIR                        try it all on a simulated cohort
  adwf check BIDS_DIR                      every problem with the inputs, before a run
  adwf classify TABLE... --out DIR         the group level on any tables
  adwf predict MODEL TABLE... --out FILE   a saved model on new people"""

_STATUSES = (
    "exit status: 0 all done; 1 some scans were refused or failed, the rest are done; 2 nothing could be done"
)


def parse_arguments(argv: list[str]) -> Namespace:
    """`command` names what to run, and `argv` is kept for jobs that repeat it."""
    if argv and argv[0] in _SUBCOMMANDS:
        return _SUBCOMMANDS[argv[0]]().parse_args(argv[1:], Namespace(command=argv[0], argv=argv))
    return app_parser().parse_args(argv or ["--help"], Namespace(command="app", argv=argv))


def app_parser() -> ArgumentParser:
    parser = _parser(
        "adwf", _OVERVIEW, usage="adwf BIDS_DIR OUT_DIR {participant,group,all} [options]", epilog=_STATUSES
    )
    parser.add_argument(
        "bids_dir", metavar="BIDS_DIR", type=values.folder, help="a BIDS dataset, or QSIPrep's derivatives"
    )
    parser.add_argument("out_dir", metavar="OUT_DIR", type=values.path, help="where the derivatives go")
    parser.add_argument(
        "level",
        choices=("participant", "group", "all"),
        help="participant: maps and regional values; group: feature table, classifiers and report; all: both",
    )
    parser.add_argument("--version", action="version", version=f"adwf {__version__}")
    _add_input_options(parser)
    _add_diffusion_options(parser)
    add_study_options(parser)
    _add_running_options(parser)
    _add_cluster_options(parser)
    return parser


def add_slurm_options(add: Callable[..., Any]) -> None:
    add(
        "--slurm",
        type=values.count,
        metavar="TASKS",
        help="submit a Slurm array of this many tasks, and jobs for the group level that wait for it; "
        "--nprocs and --mem-gb then size each task",
    )
    add("--sbatch", default="", metavar="OPTIONS", help='for sbatch, as in --sbatch="--time=4:00:00 -p long"')


def _check_parser() -> ArgumentParser:
    parser = _parser(
        "adwf check",
        "List every problem of a dataset and its tables, and who has which modality.\n"
        "Reads headers, not images, and writes nothing.",
        epilog="exit status: 0 no problem; 1 some problems; 2 nothing usable",
    )
    parser.add_argument("bids_dir", metavar="BIDS_DIR", type=values.folder)
    _add_input_options(parser)
    parser.add_argument(
        "--study", metavar="NAME|FILE.toml", help="a study whose label and column names to use"
    )
    parser.add_argument("--label", metavar="COLUMN", help="the column with the groups (default: diagnosis)")
    parser.add_argument("--list", action="store_true", help="print only a table with a row a visit")
    return parser


def _classify_parser() -> ArgumentParser:
    parser = _parser(
        "adwf classify", "Join tables, and run the group level on them: nested validation and a report."
    )
    parser.add_argument("tables", metavar="TABLE", nargs="+", type=values.file, help="CSV, TSV or Excel")
    parser.add_argument("--out", required=True, metavar="DIR", type=values.path, help="where the results go")
    _add_exclude(parser.add_argument)
    add_study_options(parser)
    _add_nprocs(parser.add_argument)
    return parser


def _predict_parser() -> ArgumentParser:
    parser = _parser(
        "adwf predict", "Apply a saved model to new people. Given their labels, also validate it."
    )
    parser.add_argument(
        "model", metavar="MODEL", type=values.file, help="a file from the group level's models/"
    )
    parser.add_argument("tables", metavar="TABLE", nargs="+", type=values.file, help="CSV, TSV or Excel")
    parser.add_argument(
        "--out", required=True, metavar="FILE", type=values.path, help="the table of predictions"
    )
    parser.add_argument("--label", metavar="COLUMN", help="the column with the true groups")
    return parser


def _demo_parser() -> ArgumentParser:
    parser = _parser(
        "adwf demo",
        "Simulate a cohort of CN, MCI and AD with diffusion scans, FreeSurfer outputs, CSF and APOE in\n"
        "OUT_DIR/bids, then run `all` on it into OUT_DIR/derivatives.",
    )
    parser.add_argument("out_dir", metavar="OUT_DIR", type=values.path)
    _add_nprocs(parser.add_argument)
    return parser


_SUBCOMMANDS = {
    "check": _check_parser,
    "classify": _classify_parser,
    "predict": _predict_parser,
    "demo": _demo_parser,
}


def _parser(prog: str, description: str, **more: Any) -> ArgumentParser:
    return ArgumentParser(
        prog, description=description, formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False, **more
    )


def _add_input_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("inputs").add_argument
    for name, prefix in (("participant", "sub-"), ("session", "ses-")):
        add(
            f"--{name}-label",
            f"--{name}_label",  # the BIDS Apps' spelling
            action="extend",
            nargs="+",
            default=[],
            type=partial(values.label, prefix),
            metavar="LABEL",
            help=f"only these, with or without {prefix}",
        )
    add(
        "--modalities",
        nargs="+",
        choices=MODALITIES,
        default=MODALITIES,
        help="the branches to run (default: both)",
    )
    add(
        "--fs-subjects-dir",
        type=values.folder,
        metavar="DIR",
        help="finished FreeSurfer subjects; only read, and no install needed",
    )
    add(
        "--fs-license-file",
        type=values.file,
        metavar="FILE",
        help="FreeSurfer's licence, for running recon-all",
    )
    add(
        "--clinical",
        action="extend",
        nargs="+",
        default=[],
        type=values.file,
        metavar="TABLE",
        help="tables to join, besides participants.tsv, sessions.tsv and phenotype/",
    )
    _add_exclude(add)


def _add_diffusion_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("diffusion").add_argument
    add(
        "--dwi-engine",
        choices=ENGINES,
        default=DwiSettings.engine,
        help="fsl needs FSL installed (default: %(default)s)",
    )
    add(
        "--fit-method",
        type=str.upper,
        choices=FIT_METHODS,
        default=DwiSettings.fit_method,
        help="the tensor fit, as DIPY defines it; WLS is least squares on the log signal, weighted by the "
        "predicted signal squared (default: %(default)s)",
    )
    add(
        "--ldh-neighborhood",
        type=int,
        choices=NEIGHBORHOODS,
        default=DwiSettings.neighborhood,
        help="voxels in local diffusion homogeneity (Gong 2013), with the centre (default: %(default)s)",
    )
    for flag, text in (
        ("--no-distortion-correction", "leave reverse phase-encoded scans and field maps unused"),
        ("--denoise", "MP-PCA denoising before the tensor fit; LDH never sees it"),
        ("--unring", "Gibbs unringing before the tensor fit; LDH never sees it"),
        ("--preprocessed", "take every scan as corrected already; those named desc-preproc always are"),
        ("--save-corrected", "also write the corrected series, its gradients and the transform"),
    ):
        add(flag, action="store_true", help=text)
    add("--atlas-labels", type=values.file, metavar="IMAGE", help="your own regions, in the template's space")
    add("--atlas-names", type=values.file, metavar="TSV", help="their table, with the columns index and name")
    add(
        "--atlas-name",
        type=values.entity,
        metavar="LABEL",
        help="their label in file names (default: custom)",
    )
    add("--template", type=values.file, metavar="IMAGE", help="your own FA template")
    add(
        "--template-space",
        type=values.entity,
        metavar="LABEL",
        help="its space's label in file names (default: custom)",
    )


def _add_running_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("running").add_argument
    _add_nprocs(add)
    add(
        "--mem-gb",
        type=values.amount,
        metavar="GB",
        help="memory to plan for (default: all that the job may use)",
    )
    add(
        "--work-dir",
        type=values.path,
        metavar="DIR",
        help="for scratch files, cleared as scans end (default: in OUT_DIR/.adwf)",
    )


def _add_cluster_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("clusters").add_argument
    add_slurm_options(add)
    add(
        "--participant-task",
        type=values.share,
        metavar="I/N",
        help="process only every Nth participant, from the Ith",
    )
    add(
        "--nipype-plugin",
        default="Linear",
        metavar="NAME",
        help="runs each scan's nodes (default: %(default)s)",
    )
    add(
        "--nipype-plugin-args",
        type=values.json_object,
        default={},
        metavar="JSON",
        help="the plugin's arguments",
    )


def _add_exclude(add: Callable[..., Any]) -> None:
    add(
        "--exclude",
        type=values.file,
        metavar="FILE",
        help="participants, visits or scans to leave out of the group level",
    )


def _add_nprocs(add: Callable[..., Any]) -> None:
    add("--nprocs", type=values.count, metavar="N", help="cores to use (default: all that the job may use)")
