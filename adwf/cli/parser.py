"""The commands and their options. Imports nothing heavy."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from functools import partial
from typing import Any

from adwf import __version__
from adwf.cli import values
from adwf.diffusion.settings import DwiSettings
from adwf.options import Options
from adwf.study.settings import SHIPPED, Study

_BRANCHES = ("dwi", "anat")
_OVERVIEW = """\
From a BIDS dataset to diffusion maps, measures of anatomy, validated classifiers and reports.
For research, not diagnosis.

other commands, each with its own --help:
  adwf demo OUT_DIR                        try it all on a simulated cohort
  adwf check BIDS_DIR | TABLE...           how the inputs are read, and every problem, before a run
  adwf classify TABLE... --out DIR         the group level on any tables
  adwf predict MODEL TABLE... --out FILE   a saved model on new people"""
_STATUSES = (
    "exit status: 0 all done; 1 some scans were refused or failed, the rest are done; 2 nothing could be done"
)
_STUDY = (
    "By default: the auto learner, in five repeats of 10-fold cross-validation by person, "
    "for every pair of groups. A flag overrides the study."
)
_ONE_AT_A_TIME = ("--contrast", "--classifier", "--where")
_SEVERAL: dict[str, Any] = {"action": "extend", "nargs": "+", "default": []}


def parse_arguments(argv: list[str]) -> Namespace:
    """`run` names the function of `adwf.cli` to call, and `argv` is kept for jobs that repeat the command."""
    commands = {
        "check": (_check_parser, "check:run_check"),
        "classify": (_classify_parser, "classify:run_classify"),
        "predict": (_predict_parser, "classify:run_predict"),
        "demo": (_demo_parser, "app:run_demo"),
    }
    if argv and argv[0] in commands:
        parser, run = commands[argv[0]]
        return parser().parse_args(argv[1:], Namespace(run=run, argv=argv))
    return app_parser().parse_args(argv or ["--help"], Namespace(run="app:run_app", argv=argv))


def app_parser() -> ArgumentParser:
    usage = "adwf BIDS_DIR OUT_DIR {participant,group,all} [options]"
    parser = _parser("adwf", _OVERVIEW, usage=usage, epilog=_STATUSES)
    _add(parser, "bids_dir BIDS_DIR", "a BIDS dataset, or QSIPrep's derivatives", values.folder)
    _add(parser, "out_dir OUT_DIR", "where the derivatives go", values.path)
    levels = "participant: maps and regional values; group: feature table, classifiers and report; all: both"
    _add(parser, "level", levels, choices=("participant", "group", "all"))
    parser.add_argument("--version", action="version", version=f"adwf {__version__}")
    _add_inputs(parser.add_argument_group("inputs"))
    _add_diffusion(parser.add_argument_group("diffusion"))
    _add_study_run(parser.add_argument_group("study", _STUDY))
    _add_running(parser.add_argument_group("running"))
    _add_clusters(parser.add_argument_group("clusters"))
    return parser


def _check_parser() -> ArgumentParser:
    parser = _parser(
        "adwf check",
        "Show how the columns of tables are read, and list every problem. For a dataset, also show who has\n"
        "which modality. Reads headers, not images, and writes nothing.",
        epilog="exit status: 0 no problem; 1 some problems; 2 nothing usable",
    )
    _add(parser, "inputs BIDS_DIR|TABLE", "a BIDS dataset, or tables as for classify", values.path, nargs="+")
    _add_inputs(parser.add_argument_group("inputs"))
    _add_study(parser.add_argument_group("study"))
    only = "print only a table, with a row for each visit of a dataset or for each column of the tables"
    parser.add_argument("--list", action="store_true", help=only)
    return parser


def _classify_parser() -> ArgumentParser:
    purpose = "Join tables, and run the group level on them: nested validation and a report."
    parser = _parser("adwf classify", purpose)
    _add_tables(parser, "DIR", "where the results go")
    _add_exclude(parser)
    _add_study_run(parser.add_argument_group("study", _STUDY))
    _add_nprocs(parser)
    return parser


def _predict_parser() -> ArgumentParser:
    purpose = (
        "Apply a saved model to new people, with a page for each. Given their outcomes, also validate it."
    )
    parser = _parser("adwf predict", purpose)
    _add(parser, "model MODEL", "a file from the group level's models/", values.file)
    _add_tables(parser, "FILE", "the table of predictions")
    _add(parser, "--label COLUMN", "the column with the true groups or scores")
    share = "the share of patients that the probabilities assume (default: that among the training people)"
    _add(parser, "--prevalence SHARE", share, values.amount)
    parser.add_argument("--no-pages", action="store_true", help="write no page for each person")
    _add_overwrite(parser, "replace a file that does not hold adwf's predictions")
    return parser


def _demo_parser() -> ArgumentParser:
    parser = _parser(
        "adwf demo",
        "Simulate a cohort of CN, MCI and AD with diffusion scans, FreeSurfer outputs, CSF, APOE and\n"
        "follow-up visits in OUT_DIR/bids, then run `all` on it into OUT_DIR/derivatives.",
    )
    _add(parser, "out_dir OUT_DIR", "a new folder", values.path)
    _add_nprocs(parser)
    return parser


def _parser(prog: str, description: str, **more: Any) -> ArgumentParser:
    return ArgumentParser(
        prog, description=description, formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False, **more
    )


def _add(group: Any, usage: str, meaning: str, kind: Any = str, **more: Any) -> None:
    """`usage` is as the help shows it: the argument's names, then any placeholder for its value."""
    *names, placeholder = usage.split() if " " in usage else (usage, None)
    group.add_argument(*names, metavar=placeholder, help=meaning, type=kind, **more)


def _add_declared(group: Any, options: type[Options]) -> None:
    """A flag that is not given is None, so that it overrides nothing."""
    for option in options.flags():
        text = option.meaning.replace("`", "")
        how: dict[str, Any] = {"type": partial(values.choice, option), "choices": option.choices}
        if option.kind is bool:
            how = {"action": "store_false" if option.default else "store_true"}
        elif option.flag in _ONE_AT_A_TIME:
            how, text = how | {"action": "append"}, f"{text}. The flag can be repeated"
        elif option.several:
            how |= {"action": "extend", "nargs": "+"}
        if option.kind is not bool:
            how["metavar"] = option.metavar
            shown = " ".join(option.default) if option.several else option.default
            text += f" (default: {shown})" if shown else ""
        group.add_argument(option.flag, dest=option.name, default=None, help=text, **how)


def _add_tables(parser: ArgumentParser, out: str, meaning: str) -> None:
    _add(parser, "tables TABLE", "CSV, TSV or Excel", values.file, nargs="+")
    _add(parser, f"--out {out}", meaning, values.path, required=True)


def _add_inputs(group: Any) -> None:
    for name, prefix in (("participant", "sub-"), ("session", "ses-")):
        usage = f"--{name}-label --{name}_label LABEL"  # the second is the BIDS Apps' spelling
        _add(group, usage, f"only these, with or without {prefix}", partial(values.label, prefix), **_SEVERAL)
    branches = {"nargs": "+", "choices": _BRANCHES, "default": _BRANCHES}
    _add(group, "--modalities", "the branches to run (default: both)", **branches)
    subjects = "finished FreeSurfer subjects; only read, and no install needed"
    _add(group, "--fs-subjects-dir DIR", subjects, values.folder)
    _add(group, "--fs-license-file FILE", "FreeSurfer's licence, for running recon-all", values.file)
    copy = "your copy of hippodeep, to measure the hippocampus in seconds in place of running recon-all"
    _add(group, "--hippodeep DIR", copy, values.folder)
    clinical = "tables to join, besides participants.tsv, sessions.tsv and phenotype/"
    _add(group, "--clinical TABLE", clinical, values.file, **_SEVERAL)
    _add_exclude(group)


def _add_diffusion(group: Any) -> None:
    _add_declared(group, DwiSettings)
    _add(group, "--atlas-labels IMAGE", "your own regions, in the template's space", values.file)
    _add(group, "--atlas-names TSV", "their table, with the columns index and name", values.file)
    _add(group, "--atlas-name LABEL", "their label in file names (default: custom)", values.entity)
    _add(group, "--template IMAGE", "your own FA template", values.file)
    _add(group, "--template-space LABEL", "its space's label in file names (default: custom)", values.entity)


def _add_study(group: Any) -> None:
    _add(group, "--study NAME|FILE.toml", f"{', '.join(SHIPPED)}, or a study file of your own")
    _add_declared(group, Study)


def _add_study_run(group: Any) -> None:
    _add_study(group)
    _add_overwrite(group, "replace another study's results, or files that adwf did not write")
    share = "compute only this share of the permutations; a later run without it gathers them"
    _add(group, "--permutation-task I/N", share, values.share)


def _add_running(group: Any) -> None:
    _add_nprocs(group)
    _add(group, "--mem-gb GB", "memory to plan for (default: all that the job may use)", values.amount)
    scratch = "for scratch files, cleared as scans end (default: in OUT_DIR/.adwf)"
    _add(group, "--work-dir DIR", scratch, values.path)


def _add_clusters(group: Any) -> None:
    add_slurm_options(group)
    _add(group, "--participant-task I/N", "process only every Nth participant, from the Ith", values.share)
    _add(group, "--nipype-plugin NAME", "runs each scan's nodes (default: %(default)s)", default="Linear")
    _add(group, "--nipype-plugin-args JSON", "the plugin's arguments", values.json_object, default={})


def add_slurm_options(group: Any) -> None:
    array = "submit a Slurm array of this many tasks, and jobs for the group level that wait for it"
    _add(group, "--slurm TASKS", f"{array}; --nprocs and --mem-gb then size each task", values.count)
    _add(group, "--sbatch OPTIONS", 'for sbatch, as in --sbatch="--time=4:00:00 -p long"', default="")


def _add_exclude(group: Any) -> None:
    _add(
        group, "--exclude FILE", "participants, visits or scans to leave out of the group level", values.file
    )


def _add_overwrite(group: Any, meaning: str) -> None:
    group.add_argument("--overwrite", action="store_true", help=meaning)


def _add_nprocs(group: Any) -> None:
    _add(group, "--nprocs N", "cores to use (default: all that the job may use)", values.count)
