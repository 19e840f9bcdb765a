"""The driver of `adwf predict`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from adwf.derivatives.group import refuse_to_overwrite
from adwf.errors import InputError
from adwf.files import write_tsv
from adwf.phrases import Say
from adwf.study.models import load_model
from adwf.study.prediction import load_for_model, predict


def predict_tables(
    model_file: Path, tables: Sequence[Path], out: Path, label: str | None, say: Say
) -> pd.DataFrame | None:
    """Write the predictions, and return the external validation if the people have labels."""
    model, validation_file = load_model(model_file), out.with_name(f"{out.stem}_validation.tsv")
    refuse_to_overwrite([model_file, *tables], [out, validation_file])
    if out.is_dir():
        raise InputError(out, "it is a folder", "Give --out the name of a file, such as predictions.tsv")
    cohort = load_for_model(model, tables, label)
    prediction = predict(model, cohort)
    for note in (*cohort.notes, *prediction.notes):
        say(note)
    validation_file.unlink(missing_ok=True)
    say(f"Predictions: {write_tsv(out, prediction.table)}")
    if prediction.validation is not None:
        say(f"Validation: {write_tsv(validation_file, prediction.validation)}")
    return prediction.validation
