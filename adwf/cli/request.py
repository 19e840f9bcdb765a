"""From the options to the settings objects of the layers below."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from adwf.anatomy.settings import AnatSettings, own_subjects_dir
from adwf.dataset.index import Selection
from adwf.diffusion.settings import Atlas, DwiSettings
from adwf.errors import InputError
from adwf.options import Options
from adwf.run.plan import Request
from adwf.study.settings import Study, load_study


def request_from(args: Namespace) -> Request:
    dwi = DwiSettings(atlas=_atlas(args), **_given(args, DwiSettings)) if "dwi" in args.modalities else None
    selection = replace(selection_from(args), batch=args.participant_task or (1, 1))
    return Request(args.bids_dir, args.out_dir, dwi, anat_settings(args, args.out_dir), selection)


def selection_from(args: Namespace) -> Selection:
    return Selection(tuple(args.participant_label), tuple(args.session_label))


def anat_settings(args: Namespace, out_dir: Path) -> AnatSettings | None:
    if "anat" not in args.modalities:
        return None
    given = args.fs_subjects_dir, args.fs_license_file
    return AnatSettings(own_subjects_dir(out_dir), *given, hippodeep_dir=args.hippodeep)


def study_from(args: Namespace) -> Study:
    return load_study(args.study, **_given(args, Study))


def _given(args: Namespace, options: type[Options]) -> dict[str, Any]:
    return {each.name: value for each in options.flags() if (value := getattr(args, each.name)) is not None}


def _atlas(args: Namespace) -> Atlas:
    flags = {f"--{name.replace('_', '-')}" for name, value in vars(args).items() if value}
    for given, needed in (
        ("--atlas-labels", "--atlas-names"),
        ("--atlas-names", "--atlas-labels"),
        ("--atlas-name", "--atlas-labels"),
        ("--template-space", "--template"),
    ):
        if given in flags and needed not in flags:
            raise InputError(given, f"it works only together with {needed}", "Give both options")
    atlas = Atlas()
    if args.atlas_labels:
        name = args.atlas_name or "custom"
        atlas = replace(atlas, name=name, labels_file=args.atlas_labels, names_file=args.atlas_names)
    if args.template:
        if not args.atlas_labels and args.template_space != atlas.space:
            raise InputError(
                "--template",
                f"the built-in regions are in {atlas.space}, and would be misplaced in another space",
                f"Give your own regions with --atlas-labels. If your template is in {atlas.space}, say so "
                f"with --template-space {atlas.space} instead",
            )
        atlas = replace(atlas, template_file=args.template, space=args.template_space or "custom")
    return atlas
