"""The commands and their options. Imports nothing heavy."""

import textwrap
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
Process a BIDS dataset for Alzheimer's research. adwf is not for diagnosis.

From each diffusion scan, adwf makes maps of fractional anisotropy (FA), of
mean, axial and radial diffusivity (MD, AD, RD) and of local diffusion
homogeneity (LDH), and averages them over white-matter regions. It takes
cortical thickness and volumes from FreeSurfer. It then joins these features
with your clinical tables, tests how well they tell groups apart, such as
Alzheimer's disease (AD), mild cognitive impairment (MCI) and cognitively
normal controls (CN), and writes reports.

other commands, each with its own --help:
  adwf demo OUT_DIR                       try adwf on a simulated cohort
  adwf check BIDS_DIR | TABLE...          find problems before a run
  adwf classify TABLE... --out DIR        analyse tables, without images
  adwf predict MODEL TABLE... --out FILE  apply a saved model to new people"""
_APP_ENDING = """\
examples:
  Process every scan, then compare the groups:
    adwf bids derivatives/adwf all
  Process one participant:
    adwf bids derivatives/adwf participant --participant-label 01
  Compare two groups, with the diagnoses from your own table:
    adwf bids derivatives/adwf group --clinical clinic.csv --contrast AD:CN

exit status:
  0  everything was done
  1  some scans were refused or failed, or the group level of `all` could
     not run; the rest was done
  2  nothing could be done"""
_CHECK_ENDING = """\
examples:
  adwf check bids --clinical clinic.csv
  adwf check features.tsv clinic.csv --list

exit status:
  0  no problem was found
  1  some problems were found
  2  none of the inputs can be used"""
_CLASSIFY_ENDING = """\
examples:
  Tell Alzheimer's disease (AD) from cognitively normal controls (CN):
    adwf classify features.tsv clinic.csv --out results --contrast AD:CN
  Predict who with mild cognitive impairment (MCI) will progress to AD:
    adwf classify visits.csv --out conversion --outcome conversion
  Predict the score on the Mini-Mental State Examination (MMSE):
    adwf classify visits.csv --out scores --outcome score --label mmse"""
_PREDICT_ENDING = """\
example:
  adwf predict results/models/AD-vs-CN_combined_auto.json new.csv --out new.tsv"""
_DEMO_ENDING = """\
example:
  adwf demo demo
  Then open demo/derivatives/group/report.html in a browser."""
_STUDY = (
    "A study says what to predict and how to test it. The default study tells every pair of groups apart "
    "with the auto classifier, and tests it on held-out people in five repeats of 10-fold cross-validation. "
    "The options below override the study's settings."
)
_CHECKED_STUDY = "Give the study options that you will give to the run, so that they are checked too."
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
    parser = _parser("adwf", _OVERVIEW, _APP_ENDING, usage=usage)
    _add(
        parser, "bids_dir BIDS_DIR", "the folder of a BIDS dataset, or QSIPrep's output folder", values.folder
    )
    _add(parser, "out_dir OUT_DIR", "the folder to write the results to", values.path)
    levels = (
        "what to run. participant makes each person's maps, regional values and report. group joins those "
        "values into one table, trains and tests the models, and writes the group report. all runs both"
    )
    _add(parser, "level", levels, choices=("participant", "group", "all"))
    parser.add_argument("--version", action="version", version=f"adwf {__version__}")
    _add_inputs(parser.add_argument_group("inputs"))
    _add_diffusion(parser.add_argument_group("diffusion"))
    _add_study_run(parser)
    _add_running(parser.add_argument_group("running"))
    _add_clusters(parser.add_argument_group("clusters"))
    return parser


def _check_parser() -> ArgumentParser:
    parser = _parser(
        "adwf check",
        _filled(
            "Check a BIDS dataset or some tables before a run. adwf shows how it would read each column, and "
            "lists every problem that it finds. For a dataset, it also shows who has which kind of scan. It "
            "reads only the headers of images, and writes nothing."
        ),
        _CHECK_ENDING,
    )
    _add(
        parser,
        "inputs BIDS_DIR|TABLE",
        "a BIDS dataset, or tables in CSV, TSV or Excel format",
        values.path,
        nargs="+",
    )
    _add_inputs(parser.add_argument_group("inputs"))
    _add_study(parser.add_argument_group("study", _filled(_CHECKED_STUDY)))
    only = "print only a table, with a row for each visit of a dataset or for each column of the tables"
    parser.add_argument("--list", action="store_true", help=only)
    return parser


def _classify_parser() -> ArgumentParser:
    purpose = (
        "Analyse tables of features, without any images. adwf joins the tables by person and visit, trains "
        "models, tests them on people whom they have not seen, and writes a report."
    )
    parser = _parser("adwf classify", _filled(purpose), _CLASSIFY_ENDING)
    _add_tables(parser, "DIR", "the folder to write the results to")
    _add_exclude(parser)
    _add_study_run(parser)
    _add_nprocs(parser)
    return parser


def _predict_parser() -> ArgumentParser:
    purpose = (
        "Apply a saved model to new people. adwf writes a table of predictions and a page for each person. "
        "If the tables hold the true outcomes, it also reports how well the model did."
    )
    parser = _parser("adwf predict", _filled(purpose), _PREDICT_ENDING)
    _add(parser, "model MODEL", "a JSON file from the models/ folder of an earlier analysis", values.file)
    _add_tables(parser, "FILE", "the TSV file to write the predictions to")
    _add(
        parser,
        "--label COLUMN",
        "the column that holds the true groups or scores (default: the one that the model was trained on)",
    )
    share = (
        "the share of patients that you expect among people like these, between 0 and 1. The probabilities "
        "are adjusted to it (default: the share among the people who trained the model)"
    )
    _add(parser, "--prevalence SHARE", share, values.amount)
    parser.add_argument("--no-pages", action="store_true", help="do not write a page for each person")
    _add_overwrite(parser, "replace FILE even if it holds something other than adwf's predictions")
    return parser


def _demo_parser() -> ArgumentParser:
    parser = _parser(
        "adwf demo",
        _filled(
            "Try adwf on simulated data. This writes a BIDS dataset to OUT_DIR/bids, with cognitively normal "
            "controls (CN) and people with mild cognitive impairment (MCI) or Alzheimer's disease (AD). They "
            "have diffusion scans, FreeSurfer outputs, cerebrospinal fluid (CSF) markers, APOE genotypes and "
            "follow-up visits. adwf then runs both levels on it, and writes the results to "
            "OUT_DIR/derivatives."
        ),
        _DEMO_ENDING,
    )
    _add(parser, "out_dir OUT_DIR", "a new folder for the simulated data and the results", values.path)
    _add_nprocs(parser)
    return parser


def _parser(prog: str, description: str, ending: str, **more: Any) -> ArgumentParser:
    layout: dict[str, Any] = {"formatter_class": RawDescriptionHelpFormatter, "allow_abbrev": False}
    return ArgumentParser(prog, description=description, epilog=ending, **layout, **more)


def _filled(text: str) -> str:
    """argparse wraps no description, so that the examples keep their lines."""
    return textwrap.fill(text, 76, break_on_hyphens=False)


def _add(group: Any, usage: str, meaning: str, kind: Any = str, **more: Any) -> None:
    """`usage` is as the help shows it: the argument's names, then any placeholder for its value."""
    *names, placeholder = usage.split() if " " in usage else (usage, None)
    group.add_argument(*names, metavar=placeholder, help=meaning, type=kind, **more)


def _add_declared(group: Any, options: type[Options]) -> None:
    """A flag that is not given is None, so that it overrides nothing."""
    for option in options.flags():
        text = (option.meaning[0].lower() + option.meaning[1:]).replace("`", "")
        how: dict[str, Any] = {"type": partial(values.choice, option), "choices": option.choices}
        if option.kind is bool:
            how = {"action": "store_false" if option.default else "store_true"}
        elif option.flag in _ONE_AT_A_TIME:
            how, text = how | {"action": "append"}, f"{text}. Repeat the option to give several"
        elif option.several:
            how |= {"action": "extend", "nargs": "+"}
        if option.kind is not bool:
            how["metavar"] = option.metavar
            shown = " ".join(option.default) if option.several else option.default
            text += f" (default: {shown})" if shown not in (None, "") else ""
        group.add_argument(option.flag, dest=option.name, default=None, help=text, **how)


def _add_tables(parser: ArgumentParser, out: str, meaning: str) -> None:
    _add(parser, "tables TABLE", "one or more tables in CSV, TSV or Excel format", values.file, nargs="+")
    _add(parser, f"--out {out}", meaning, values.path, required=True)


def _add_inputs(group: Any) -> None:
    for name, prefix in (("participant", "sub-"), ("session", "ses-")):
        usage = f"--{name}-label --{name}_label LABEL"  # the second is the BIDS Apps' spelling
        meaning = f"use only these {name}s, named with or without {prefix} (default: all)"
        _add(group, usage, meaning, partial(values.label, prefix), **_SEVERAL)
    branches = {"nargs": "+", "choices": _BRANCHES, "default": _BRANCHES}
    _add(
        group,
        "--modalities",
        "what to process: dwi is the diffusion scans, and anat is the T1 images or FreeSurfer's outputs "
        "(default: both)",
        **branches,
    )
    subjects = (
        "a folder of subjects that FreeSurfer has already processed. adwf only reads it, so FreeSurfer need "
        "not be installed"
    )
    _add(group, "--fs-subjects-dir DIR", subjects, values.folder)
    _add(
        group,
        "--fs-license-file FILE",
        "your FreeSurfer licence file, which is needed only to run recon-all",
        values.file,
    )
    copy = (
        "the folder with your copy of hippodeep. It measures the hippocampus in seconds, and runs in place "
        "of FreeSurfer's recon-all"
    )
    _add(group, "--hippodeep DIR", copy, values.folder)
    clinical = (
        "further tables to join, such as diagnoses or fluid markers. The dataset's participants.tsv, "
        "sessions.tsv and phenotype/ are always read"
    )
    _add(group, "--clinical TABLE", clinical, values.file, **_SEVERAL)
    _add_exclude(group)


def _add_diffusion(group: Any) -> None:
    _add_declared(group, DwiSettings)
    _add(
        group,
        "--atlas-labels IMAGE",
        "an image of your own numbered regions, in the template's space (default: the 50 white-matter "
        "regions of the JHU atlas)",
        values.file,
    )
    _add(
        group,
        "--atlas-names TSV",
        "a table that names your regions, with the columns index and name",
        values.file,
    )
    _add(
        group, "--atlas-name LABEL", "what to call your atlas in file names (default: custom)", values.entity
    )
    _add(
        group,
        "--template IMAGE",
        "your own FA template to register the scans to (default: the mean FA of the Human Connectome "
        "Project)",
        values.file,
    )
    _add(
        group,
        "--template-space LABEL",
        "what to call your template's space in file names (default: custom)",
        values.entity,
    )


def _add_study(group: Any) -> None:
    _add(
        group,
        "--study NAME|FILE.toml",
        f"start from a study that ships with adwf ({' or '.join(SHIPPED)}) or from your own study file, "
        "instead of the default study",
    )
    _add_declared(group, Study)


def _add_study_run(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("study", _filled(_STUDY))
    _add_study(group)
    _add_overwrite(
        group, "allow the run to replace another study's results, or files that adwf did not write"
    )
    share = (
        "split the permutations into N parts and compute only part I, as one task on a cluster. A later run "
        "without this option gathers the parts"
    )
    _add(group, "--permutation-task I/N", share, values.share)


def _add_running(group: Any) -> None:
    _add_nprocs(group)
    _add(
        group,
        "--mem-gb GB",
        "the memory to plan for, in gigabytes. A scan starts only when it is expected to fit (default: all "
        "that the job may use)",
        values.amount,
    )
    scratch = (
        "the folder for temporary files. A scan's files are deleted when it is finished (default: in "
        "OUT_DIR/.adwf)"
    )
    _add(group, "--work-dir DIR", scratch, values.path)


def _add_clusters(group: Any) -> None:
    add_slurm_options(group)
    _add(
        group,
        "--participant-task I/N",
        "split the participants into N parts and process only part I, which is every Nth participant "
        "starting from the Ith",
        values.share,
    )
    _add(
        group,
        "--nipype-plugin NAME",
        "the Nipype plugin that runs the steps of each scan (default: %(default)s)",
        default="Linear",
    )
    _add(
        group,
        "--nipype-plugin-args JSON",
        "arguments for that plugin, as a JSON object (default: none)",
        values.json_object,
        default={},
    )


def add_slurm_options(group: Any) -> None:
    array = (
        "submit the work to Slurm instead of running it here: an array of this many tasks, and jobs for the "
        "group level that wait for the array"
    )
    _add(group, "--slurm TASKS", f"{array}. --nprocs and --mem-gb then apply to each task", values.count)
    _add(group, "--sbatch OPTIONS", 'options for sbatch, as in --sbatch="--time=4:00:00 -p long"', default="")


def _add_exclude(group: Any) -> None:
    _add(
        group,
        "--exclude FILE",
        "a text file that lists participants, visits or scans to leave out of the group analysis",
        values.file,
    )


def _add_overwrite(group: Any, meaning: str) -> None:
    group.add_argument("--overwrite", action="store_true", help=meaning)


def _add_nprocs(group: Any) -> None:
    _add(
        group,
        "--nprocs N",
        "how many processor cores to use (default: all that the job may use)",
        values.count,
    )
