"""`Links` inside a real model."""

import numpy as np

from tabunite.related.model import RelatedModel
from tabunite.settings import Settings
from tabunite.training.options import TrainOptions
from tests.related.links.databases import check_shop, shop
from tests.related.links.test_links import check_keys


def test_a_shop_whose_keys_have_several_shapes_keeps_its_keys_and_rules():
    real, graph = shop(np.random.default_rng(1))
    codes = {each: f"N{100 + each}{('UA', 'DL', '77')[each % 3]}" for each in real["customers"]["id"]}
    real["customers"]["id"] = real["customers"]["id"].map(codes)
    real["orders"]["customer_id"] = real["orders"]["customer_id"].map(codes)
    model = RelatedModel.fit(real, graph, Settings.load({}), TrainOptions(effort="quick"))
    made = RelatedModel.from_bundle(model.to_bundle()).sample(0)
    check_keys(real, made, graph)
    check_shop(made)
    lines = made["lines"]
    assert np.allclose(lines["amount"], lines["price"] * lines["quantity"])
