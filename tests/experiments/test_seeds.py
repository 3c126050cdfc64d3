from mhp.experiments.seeds import add_differences, summarize_seeds


def test_summary_pairs_differences_by_seed():
    seeds = [
        add_differences(
            {"a": {"all": {"miou": value}}, "b": {"all": {"miou": value + 1}}},
            {"a": None, "b": "a"},
        )
        for value in (10, 20, 60)
    ]
    table = summarize_seeds(seeds, {"a": "Control"})
    assert table.header == ["Row", "All: mIoU"]
    assert table.rows == [
        ["Control", "30.00 ± 26.46"],
        ["b", "31.00 ± 26.46"],
        ["b - a", "1.00 ± 0.00"],
    ]
