import base64
import io
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import nibabel as nib
import numpy as np
import pytest
from PIL import Image

from adwf import __version__
from adwf.derivatives.description import check_output_folder
from adwf.derivatives.participant import DwiFiles
from adwf.errors import InputError
from adwf.files import read_json, read_tsv, write_json, write_tsv
from adwf.references import cited_in
from adwf.report import write_participant_report
from adwf.report.methods import diffusion_methods
from tests.maps import METRICS
from tests.report.pages import HOSTILE, figure, soup, tables, words


@pytest.fixture
def out(derivatives, tmp_path):
    return shutil.copytree(derivatives, tmp_path / "out")


def scan_in(out):
    return DwiFiles(out / "sub-01/ses-a/dwi", "sub-01_ses-a")


def edit_sidecar(out, **changes):
    sidecar = read_json(scan_in(out).sidecar)
    for key, value in changes.items():
        sidecar[key] = sidecar.get(key, {}) | value if isinstance(value, dict) else value
    write_json(scan_in(out).sidecar, sidecar)


def pictures(path):
    sources = (image.get("href") for image in ElementTree.parse(path).iterfind("{*}image"))
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(s.partition(",")[2])))) for s in sources]


def test_it_says_what_became_of_every_input(derivatives):
    (rows,) = tables(derivatives / "sub-01.html", "")
    outcomes = {(row["Input"], row["Modality"]): row for row in rows}
    assert outcomes["sub-01_ses-a", "Diffusion"]["Status"] == "done"
    assert outcomes["sub-01_ses-a", "Anatomy"]["Status"] == "done"
    refusal = read_json(derivatives / "sub-01/ses-b/dwi/sub-01_ses-b_status.json")
    assert outcomes["sub-01_ses-b", "Diffusion"]["Remark"] == refusal["Reason"]
    text = words(derivatives / "sub-02.html")
    assert (
        "no results for diffusion" in text and "no hippocampal subfields" in text and "Iglesias" not in text
    )


def test_simulated_data_is_called_so_in_the_page_and_in_each_figure(derivatives):
    for participant in ("sub-01", "sub-02"):
        assert soup(derivatives / f"{participant}.html").select(".simulated")
    saved = list(derivatives.glob("sub-01/figures/*.svg"))
    assert len(saved) == len(soup(derivatives / "sub-01.html").select("figure svg")) == 7
    assert all("Simulated data" in ElementTree.parse(path).getroot().itertext() for path in saved)


def test_real_data_is_not(out):
    edit_sidecar(out, Manufacturer="Siemens")
    shutil.rmtree(out / "sub-01/ses-a/anat")
    assert not soup(write_participant_report(out, "01")).select(".simulated")
    assert not list(out.glob("sub-01/figures/*morph.svg"))


def test_the_tables_hold_the_files_values(derivatives):
    stats = read_tsv(scan_in(derivatives).stats("JHU"))
    (rows,) = tables(derivatives / "sub-01.html", scan_in(derivatives).stats("JHU").name)
    assert [figure(row["FA"]) for row in rows] == pytest.approx(list(stats.fa), abs=6e-4)
    assert [figure(row["AxD"]) for row in rows] == pytest.approx(list(1000 * stats.ad), abs=6e-4)
    thickness_file = derivatives / "sub-01/ses-a/anat/sub-01_ses-a_desc-thickness_morph.tsv"
    (rows,) = tables(derivatives / "sub-01.html", thickness_file.name)
    right = read_tsv(thickness_file).query("hemisphere == 'rh'")
    assert {row["Region"]: figure(row["Right"]) for row in rows} == dict(
        zip(right.name, right.thickness, strict=True)
    )


@pytest.mark.parametrize("axes", ["LAS", "RAS", "PIR"])
def test_left_is_drawn_on_the_left_however_the_files_are_stored(out, axes):
    files = scan_in(out).ports("JHU")
    for path in (files[f"{name}_file"] for name in ("mask", "regions", "color_fa", *METRICS)):
        image = nib.load(path)
        if path == files["fa_file"]:  # bright in the left, front, upper eighth alone
            inside = np.argwhere(nib.load(files["mask_file"]).get_fdata())
            world = nib.affines.apply_affine(image.affine, np.moveaxis(np.indices(image.shape), 0, -1))
            offset = world - nib.affines.apply_affine(image.affine, inside.mean(axis=0))
            image = nib.Nifti1Image((offset * [-1, 1, 1] > 0).all(axis=-1).astype("f4"), image.affine)
        turn = nib.orientations.ornt_transform(
            nib.io_orientation(image.affine), nib.orientations.axcodes2ornt(axes)
        )
        image = image.as_reoriented(turn)
        nib.save(nib.Nifti1Image(np.asarray(image.dataobj), image.affine), path)
    write_participant_report(out, "sub-01")
    slices = pictures(out / "sub-01/figures/sub-01_ses-a_desc-outlines_dwi.svg")
    last_axial, last_coronal, first_sagittal = slices[4], slices[9], slices[10]
    for picture, on_the_left in ((last_axial, True), (last_coronal, True), (first_sagittal, False)):
        row, column = np.argwhere(picture).mean(axis=0) / picture.shape
        assert row < 0.4 and (column < 0.4 if on_the_left else column > 0.6)


def test_the_methods_follow_what_ran(out):
    text = words(out / "sub-01.html")
    assert "weighted least squares" in text and "7 voxels" in text and "distortion was not corrected" in text
    assert "Gong G (2013)" in text and "FSL" not in text and "Veraart" not in text

    settings = {"engine": "fsl", "fit_method": "OLS", "neighborhood": 27, "denoise": True}
    ran = {"MotionCorrection": "eddy_correct", "Versions": {"fsl": "5.0.9"}}
    edit_sidecar(out, Settings=settings, DistortionCorrection="reverse", **ran)
    methods = soup(write_participant_report(out, "01")).select("section")[-1].text
    for said in ("eddy_correct (FSL version 5.0.9)", "topup", "ordinary least", "27 voxels", "Veraart J"):
        assert said in methods
    assert "greedy" not in methods and "Fourier" not in methods


@pytest.mark.parametrize(
    ("settings", "said", "unsaid"),
    [
        (
            {},
            ["least squares in adwf's own code", "own implementation of the model of Andersson"],
            ["DIPY", "FSL"],
        ),
        ({"fit_method": "NLLS"}, ["non-linear least squares in DIPY", "Garyfallidis E"], ["FSL"]),
        ({"free_water": True}, ["adwf's own implementation of the model of Hoy"], ["DIPY"]),
        ({"engine": "dipy"}, ["DIPY's median_otsu", "weighted least squares in DIPY"], ["FSL", "greedy"]),
        (
            {"engine": "fsl"},
            ["FSL's bet", "FSL's topup", "in FSL's dtifit", "not the TBSS software"],
            ["DIPY"],
        ),
        ({"engine": "fsl", "fit_method": "RESTORE"}, ["2005) in DIPY", "FSL's flirt"], ["dtifit"]),
        ({"engine": "fsl", "preprocessed": True}, ["adwf's own thresholding"], ["FSL's bet", "topup"]),
    ],
)
def test_the_methods_say_whose_code_ran(derivatives, settings, said, unsaid):
    scan = scan_in(derivatives).finished()
    scan.settings |= settings
    scan.distortion_correction = "reverse"
    paragraph = diffusion_methods([scan])
    text = " ".join([paragraph, *cited_in(paragraph)])
    assert [each for each in (*said, f"adwf {__version__}") if each not in text] == []
    assert [each for each in unsaid if each in text] == []


def test_the_methods_of_anatomy_alone_name_adwfs_version(derivatives):
    assert f"adwf {__version__}" in soup(derivatives / "sub-02.html").select("section")[-1].text


def test_a_preprocessed_scan_has_no_motion_plot_and_a_failed_registration_is_flagged(out):
    confounds = read_tsv(scan_in(out).ports("JHU")["confounds_file"]).astype(float)
    confounds.loc[:, "trans_x":] = np.nan
    write_tsv(scan_in(out).ports("JHU")["confounds_file"], confounds)
    quality = {"mean_motion_mm": None, "snr": None, "registration_ok": False}
    edit_sidecar(out, Settings={"preprocessed": True}, Quality=quality, Failure="the registration failed")
    report = write_participant_report(out, "01")
    assert "preprocessed elsewhere" in words(report) and not list(out.glob("sub-01/figures/*motion*"))
    assert tables(report, "")[0][0]["Status"] == "failed"


def test_flags_lead_the_page_and_a_corrected_distortion_is_shown(out):
    assert not list(out.glob("sub-01/figures/*distortion*"))
    edit_sidecar(out, Flags={"ghost": "It has a ghost."}, DistortionCorrection="fieldmap")
    summary = tables(write_participant_report(out, "01"), "")[0][0]
    assert (summary["Status"], summary["Remark"]) == ("flagged", "It has a ghost.")
    assert len(list(out.glob("sub-01/figures/*distortion*"))) == 1


def test_a_scan_without_its_sidecar_is_not_shown_and_a_users_figure_stays(out):
    scan_in(out).sidecar.unlink()
    (out / "sub-01/figures/mine.svg").write_text("mine")
    assert "Colour FA" not in words(write_participant_report(out, "01"))
    names = sorted(path.name for path in out.glob("sub-01/figures/*.svg"))
    assert names == ["mine.svg", "sub-01_ses-a_desc-regions_morph.svg"]


def test_a_scanners_name_stays_text(derivatives):
    assert HOSTILE in words(derivatives / "sub-01.html") and not soup(derivatives / "sub-01.html").select(
        "img"
    )


def test_an_unknown_participant_or_a_newer_format_is_refused(out):
    with pytest.raises(InputError, match="no outputs"):
        write_participant_report(out, "99")
    edit_sidecar(out, FormatVersion=99)
    with pytest.raises(InputError, match="newer adwf"):
        write_participant_report(out, "01")


def test_it_repeats_exactly_and_imports_nothing_heavy(derivatives, out):
    script = (
        "import sys, adwf.report as r; r.write_participant_report(sys.argv[1], '01'); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script, out], text=True).split()
    assert not {"matplotlib.pyplot", "nipype", "numba", "pandas", "sklearn"} & set(modules)
    assert (out / "sub-01.html").read_bytes() == (derivatives / "sub-01.html").read_bytes()


def test_a_folder_of_copied_reports_is_adwfs_only_if_it_wrote_them(derivatives, tmp_path):
    shutil.copy(derivatives / "sub-01.html", tmp_path)
    check_output_folder(tmp_path / "bids", tmp_path)
    (tmp_path / "sub-02.html").write_text("<p>Another program's report")
    with pytest.raises(InputError, match="adwf did not make"):
        check_output_folder(tmp_path / "bids", tmp_path)
