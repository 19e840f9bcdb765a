"""From the options to the settings objects of the layers below."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from adwf.anatomy.settings import AnatSettings
from adwf.dataset.index import Selection
from adwf.dataset.plan import Request
from adwf.diffusion.settings import Atlas, DwiSettings
from adwf.errors import InputError


def request_from(args: Namespace) -> Request:
    dwi = _dwi_settings(args) if "dwi" in args.modalities else None
    selection = replace(selection_from(args), batch=args.participant_task or (1, 1))
    return Request(args.bids_dir, args.out_dir, dwi, anat_settings(args, args.out_dir), selection)


def selection_from(args: Namespace) -> Selection:
    return Selection(tuple(args.participant_label), tuple(args.session_label))


def anat_settings(args: Namespace, out_dir: Path) -> AnatSettings | None:
    if "anat" not in args.modalities:
        return None
    subjects_dir = out_dir / "sourcedata" / "freesurfer"
    return AnatSettings(
        subjects_dir=subjects_dir, existing_dir=args.fs_subjects_dir, license_file=args.fs_license_file
    )


def _dwi_settings(args: Namespace) -> DwiSettings:
    return DwiSettings(
        engine=args.dwi_engine,
        fit_method=args.fit_method,
        neighborhood=args.ldh_neighborhood,
        correct_distortion=not args.no_distortion_correction,
        denoise=args.denoise,
        unring=args.unring,
        preprocessed=args.preprocessed,
        save_corrected=args.save_corrected,
        atlas=_atlas(args),
    )


def _atlas(args: Namespace) -> Atlas:
    for given, needed in (
        ("atlas_labels", "atlas_names"),
        ("atlas_names", "atlas_labels"),
        ("atlas_name", "atlas_labels"),
        ("template_space", "template"),
    ):
        if getattr(args, given) and not getattr(args, needed):
            raise InputError(_flag(given), f"it goes with {_flag(needed)}", "Give both")
    atlas = Atlas()
    if args.atlas_labels:
        name = args.atlas_name or "custom"
        atlas = replace(atlas, name=name, labels_file=args.atlas_labels, names_file=args.atlas_names)
    if args.template:
        if not args.atlas_labels and args.template_space != atlas.space:
            raise InputError(
                "--template",
                f"the built-in regions are in {atlas.space}, and would be misplaced in another space",
                f"Give --atlas-labels too, or --template-space {atlas.space} if it is in that space",
            )
        atlas = replace(atlas, template_file=args.template, space=args.template_space or "custom")
    return atlas


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
