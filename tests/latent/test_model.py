import numpy as np
import pytest
import safetensors.torch
import torch
from scipy.spatial.distance import cdist

from benchmarks.codes import ELONGATED, both, decoded_areas, whole_cells
from morphoscale.errors import InputError
from morphoscale.latent.crops import cut_crops
from morphoscale.latent.dead import DeadClassifier
from morphoscale.latent.model import CodeModel
from morphoscale.latent.names import code_names
from morphoscale.latent.training import Schedule
from morphoscale.latent.vae import Vae


@pytest.fixture(scope="module")
def model(crops, scale):
    model, held_out = CodeModel(scale, "small"), np.arange(len(crops.mask)) % 20 == 0
    model.mask.learn(crops.mask, held_out, Schedule(200, 3e-3, batch=16))
    model.texture.learn(crops.texture, held_out, Schedule(60, 3e-3, batch=16))
    return model


def test_codes_decode_to_their_cells(model, crops):
    drawn, truth = model.mask.decode(model.mask.encode(crops.mask)) > 0.5, crops.mask > 127
    assert (drawn & truth).sum() / (drawn | truth).sum() > 0.8
    textures = crops.texture / 255
    drawn = model.texture.decode(model.texture.encode(crops.texture))
    assert np.mean((drawn - textures) ** 2) < np.mean((textures.mean(axis=0) - textures) ** 2)


def test_each_code_has_unit_variance_with_its_largest_columns_first(model, crops):
    codes = model.encode(crops)
    assert codes.shape[1] == len(code_names("small"))
    for code in np.hsplit(codes, 2):
        assert code.var(axis=0).sum() == pytest.approx(1, abs=1e-3)
        assert (np.diff(code.var(axis=0)) <= 1e-6).all()
        assert np.abs(code.mean(axis=0)).max() < 1e-4


def test_decoded_area_grows_along_the_dimension_that_tracks_area(model, crops):
    areas = decoded_areas(model.mask, crops.mask)["best_dimension"]
    assert (np.diff(areas) > 0).all()
    assert areas[-1] > 1.3 * areas[0]


def test_a_turned_and_mirrored_cell_is_nearest_to_its_original(model, frames):
    frame = frames[0][:2]
    labels, length, width = whole_cells(frame[1])
    originals = model.encode(cut_crops(*frame, model.scale, labels))
    changed = model.encode(cut_crops(*both(frame, 37), model.scale, labels))
    found = cdist(changed, originals).argmin(axis=1) == np.arange(len(labels))
    assert found[length >= ELONGATED * width].mean() >= 0.9


def test_a_code_does_not_depend_on_its_batch(model, crops):
    together = model.texture.encode(crops.texture)
    for rows in ([70], [3, 130, 71], []):
        np.testing.assert_array_equal(model.texture.encode(crops.texture[rows]), together[rows])


def test_a_saved_model_gives_the_same_codes(model, crops):
    again = CodeModel.from_bytes(model.to_bytes())
    assert again.scale == model.scale
    np.testing.assert_array_equal(again.encode(crops), model.encode(crops))


def test_other_files_are_refused(model, scale):
    content = model.to_bytes()
    broken = CodeModel(scale, "small")
    broken.mask.gain[0] = torch.nan
    others = [b"", content[:-9], safetensors.torch.save({}), DeadClassifier(scale).to_bytes()]
    for other in (*others, broken.to_bytes()):
        with pytest.raises(InputError, match="mine is damaged, or is another kind of file"):
            CodeModel.from_bytes(other, "mine")
    with pytest.raises(InputError, match="has model format 7"):
        CodeModel.from_bytes(content.replace(b'version\\": 2', b'version\\": 7'))


def test_the_papers_size_has_its_parameters():
    vae = Vae("mask", "paper")
    millions = [sum(p.numel() for p in part.parameters()) / 1e6 for part in vae.children()]
    assert millions == pytest.approx([8.75, 8.66], abs=0.01)
    means = vae.encoder(torch.zeros(2, 1, 64, 64))[:, :100]
    assert vae.decoder(means).shape == (2, 1, 64, 64)
