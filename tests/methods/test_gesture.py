import pytest
import torch
from hypothesis import given

from benchmarks.gestures import DenseDGSTA
from datamodules import NYUDataModule, SHRECDataModule
from handlab.batches import SequenceBatch
from handlab.errors import InputError
from handlab.geometry.rng import Rng
from handlab.methods.gesture.dgsta import DGSTA, DGSTAArchitecture
from handlab.methods.gesture.dgsta_training import DGSTATraining
from handlab.methods.gesture.network import frames_at
from handlab.methods.gesture.streams import Streams, StreamsArchitecture
from handlab.methods.gesture.streams_training import StreamsTraining
from handlab.methods.optimisation import Optimisation
from handlab.metrics.gestures import GestureAccuracy, PatientBest
from handlab.nn.counting import parameter_count
from tests.helpers import DEVICES, quiet_trainer, seeds

SMALL_DGSTA = DGSTAArchitecture(28, width=16, heads=2, head_width=8, dropout=0)
SMALL_STREAMS = StreamsArchitecture(frames=8, widths=(8, 8), dropout=0)


def test_dgsta_has_the_authors_size():
    assert parameter_count(DGSTA(DGSTAArchitecture())) == 267_022


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("residual", [False, True])
def test_dgsta_equals_dense_masked_attention(residual, device):
    network = DGSTA(DGSTAArchitecture(residual=residual)).to(device).eval()
    dense, joints = DenseDGSTA(network).eval(), torch.randn(3, 8, 22, 3, device=device) / 10
    outputs = [model(joints) for model in (network, dense)]
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=1e-3)
    for output in outputs:
        output.square().sum().backward()
    torch.testing.assert_close(*([p.grad for p in m.parameters()] for m in (network, dense)), atol=1e-3, rtol=1e-2)


def test_dgsta_takes_even_frames_and_pads_a_short_sequence_with_its_last():
    length, joints = torch.tensor([50, 5]), torch.arange(50.0)[:, None, None].expand(2, -1, 22, 3)
    taken = frames_at(joints, length, DGSTA(SMALL_DGSTA).even_frames(length))[..., 0, 0]
    assert taken.tolist() == [[0, 7, 14, 21, 28, 35, 42, 49], [0, 1, 2, 3, 4, 4, 4, 4]]


def test_each_draw_of_dgsta_gets_one_of_the_four_changes():
    count, still = 2000, torch.full((1, 15, 22, 3), 100.0) + torch.arange(15.0)[:, None, None]
    batch = SequenceBatch(still.expand(count, -1, -1, -1), torch.full((count,), 15), None, None, True)
    changes = DGSTATraining(SMALL_DGSTA).augmented(batch, Rng(0)) - still[:, ::2]
    moved = (changes != 0).any(-1)
    nudged, untouched = moved.sum((1, 2)) == 4 * 4, ~moved.flatten(1).any(1)
    scaled = (changes / still[:, ::2]).flatten(1).std(1).lt(1e-6) & ~untouched
    assert not moved[nudged, 4:].any()
    assert [share.float().mean() for share in (nudged, untouched, scaled)] == pytest.approx([0.25] * 3, abs=0.04)


@given(seeds)
def test_padding_and_where_the_hand_is_change_no_verdict(seed):
    rng = Rng(seed)
    joints, length = rng.normal(40, 2, 20, 22, 3), 1 + rng.integers(12, 2)
    moved = torch.cat([joints[:, :12], rng.normal(40, 2, 3, 22, 3)], dim=1) + rng.normal(200, 3)
    for network in (DGSTA(SMALL_DGSTA).eval(), Streams(SMALL_STREAMS).eval()):
        torch.testing.assert_close(*(network.probabilities(j, length) for j in (joints, moved)), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "model",
    [
        lambda: DGSTATraining(SMALL_DGSTA, optimisation=Optimisation(0.01, schedule="cosine")),
        lambda: StreamsTraining(SMALL_STREAMS, optimisation=Optimisation(0.01, schedule="cosine")),
    ],
    ids=["DG-STA", "Streams"],
)
def test_it_learns_to_tell_one_finger_from_the_whole_hand_in_new_subjects(model, shrec_root):
    model, trainer = model(), quiet_trainer(max_steps=100)
    trainer.fit(model, data := SHRECDataModule(str(shrec_root), unshear=True))
    assert trainer.test(model, data, verbose=False)[0]["test/accuracy_28"] == 100
    with pytest.raises(InputError, match="unshear true"):
        trainer.test(type(model)(weights="weights.safetensors"), SHRECDataModule(str(shrec_root)))


def test_watching_the_test_set_changes_nothing_that_is_learnt(shrec_root):
    def trained(validation):
        torch.manual_seed(0)
        model = DGSTATraining(DGSTAArchitecture(width=8, heads=1, head_width=4))
        quiet_trainer(max_epochs=3).fit(model, SHRECDataModule(str(shrec_root), validation, batch_size=2))
        return model.network.state_dict()

    torch.testing.assert_close(trained("test"), trained([]), atol=0, rtol=0)


def test_depth_frames_are_refused(nyu_root):
    with pytest.raises(InputError, match="needs gestures"):
        quiet_trainer(max_steps=1).fit(DGSTATraining(SMALL_DGSTA), NYUDataModule(str(nyu_root)))


def test_fourteen_classes_are_the_sums_of_pairs():
    probabilities, accuracy = torch.zeros(1, 28), GestureAccuracy()
    probabilities[0, [2, 3, 4]] = torch.tensor([0.3, 0.3, 0.4])
    assert accuracy(probabilities, torch.tensor([3])) == {"accuracy_14": 100, "accuracy_28": 0}


def test_the_best_epoch_is_one_that_a_patient_run_would_have_reached():
    best = PatientBest(patience=2)
    for score in (50, 40, 60, 60, 55, 90):
        best.note(torch.tensor(score))
    assert best.value == 60
