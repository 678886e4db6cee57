import numpy as np
import pytest
from typer.testing import CliRunner

from denoise_lib import denoise, sample, write_image
from denoise_lib.baselines.convolution import run_layers
from denoise_lib.cli.app import app
from denoise_lib.core.errors import Cancelled, FileError, InputError
from denoise_lib.files.models.networks import read_network

torch = pytest.importorskip("torch")
training = pytest.importorskip("denoise_lib.training.idcnn")

PICTURES = [sample("coffee", 64)]


@pytest.fixture(autouse=True)
def small_network(monkeypatch):
    for name, value in {"DEPTH": 4, "WIDTH": 8, "BATCH": 2, "LEARNING_RATE": 0.03}.items():
        monkeypatch.setattr(training, name, value)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def advance(trainer, steps):
    for _ in range(steps):
        trainer.step(0.0)
    return trainer


def test_it_learns_and_numpy_then_computes_what_torch_does():
    trainer = advance(training.Trainer(PICTURES, 0), 150)
    assert trainer.loss < 0.1  # always answering 0.3 scores 0.21
    planes = np.random.default_rng(0).normal(size=(3, 9, 14)).astype(np.float32)
    expected = trainer.model.eval()(torch.from_numpy(planes)[None])[0].detach()
    np.testing.assert_allclose(run_layers(planes, trainer.network("").layers), expected, atol=2e-3)


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    unbroken, resumed = advance(training.Trainer(PICTURES, 0), 3), training.Trainer(PICTURES, 0)
    unbroken.save(tmp_path / "checkpoint")
    resumed.resume(tmp_path / "checkpoint")
    assert resumed.seconds == unbroken.seconds
    np.testing.assert_equal(*(advance(run, 3).network("").layers for run in (unbroken, resumed)))


def test_an_interrupted_run_leaves_a_checkpoint_that_other_runs_refuse(tmp_path):
    def stop(share):
        raise Cancelled

    checkpoint = tmp_path / "checkpoint"
    with pytest.raises(Cancelled):
        training.train_idcnn(PICTURES, "", checkpoint=checkpoint, progress=stop)
    with pytest.raises(FileError, match="another seed"):
        training.train_idcnn(PICTURES, "", checkpoint=checkpoint, seed=1)


def test_the_clock_can_end_the_run_first():
    network = training.train_idcnn(PICTURES, "", minutes=1000, wall_minutes=1e-9)
    assert ": 1 batches" in network.provenance.budget


@pytest.mark.parametrize("minutes", [0, -1, np.nan, np.inf])
def test_a_budget_must_be_a_time(minutes):
    with pytest.raises(InputError, match="minutes"):
        training.train_idcnn(PICTURES, "", minutes=minutes)


def test_the_command_trains_a_model_that_denoise_can_use(tmp_path):
    write_image(tmp_path / "mine" / "coffee.png", sample("coffee", 90))
    model = tmp_path / "model.safetensors"
    command = ["train", "idcnn", "--images", tmp_path / "mine", "-o", model, "--minutes", 0.001]
    assert CliRunner().invoke(app, list(map(str, command))).exit_code == 0
    assert read_network(model).provenance.data == "mine (1 pictures, at half size)"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine", "model.safetensors"]
    assert denoise(PICTURES[0], "idcnn", model=model).shape == PICTURES[0].shape
    assert "exists" in str(CliRunner().invoke(app, list(map(str, command))).exception)
