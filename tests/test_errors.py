import pytest

from trueerror.errors import unknown

KNOWN = ["accuracy", "auc", "log_loss", "square", "cos", "exposure", "price", "age", "sex"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("acuracy", "accuracy"),
        ("accurasy", "accuracy"),
        ("acu", "auc"),
        ("logloss", "log_loss"),
        ("Log-Loss", "log_loss"),
        ("expsoure", "exposure"),
        ("prices", "price"),
    ],
)
def test_a_misspelling_gets_its_name(typed, meant):
    assert f"Did you mean {meant!r}?" in str(unknown("name", typed, KNOWN))


@pytest.mark.parametrize("typed", ["balanced_accuracy", "Surv", "rcs", "log_price", "stage", "x"])
def test_another_word_gets_the_list(typed):
    assert "Choose from 'accuracy'" in str(unknown("name", typed, KNOWN))
