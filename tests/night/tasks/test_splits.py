from tallow.config.night import Night
from tallow.night.tasks.task import Task, assign_splits, fill_empty_splits


def tasks(*splits, origin="real"):
    return [Task(f"t{n}", "?", "rubric", split=it, origin=origin) for n, it in enumerate(splits)]


def assigned(given, val=0.34, test=0.0):
    settings = Night.model_construct(seed=42, val_fraction=val, test_fraction=test)
    return [it.split for it in assign_splits(given, settings)]


def test_the_buckets_are_those_of_skillopt_sleep():
    """With seed 42 these ids fall in 8, 38, 34 and 26."""
    assert assigned(tasks(*["train"] * 4)) == ["val", "train", "train", "val"]
    assert assigned(tasks(*["train"] * 4), 0.26, 0.09) == ["val", "train", "test", "test"]


def test_an_authors_splits_a_lone_task_and_dreams_stay():
    assert assigned(tasks("train", "test", "train")) == ["train", "test", "train"]
    assert assigned(tasks("train")) == ["train"]
    assert assigned(tasks("train", "train", origin="dream")) == ["train", "train"]


def test_an_empty_split_takes_a_task_that_can_be_spared():
    def filled(*splits):
        return sorted(task.split for task in fill_empty_splits(tasks(*splits), 42))

    assert sorted(assigned(tasks("train", "train"), val=0)) == ["train", "val"]
    assert filled("val", "val", "test") == ["test", "train", "val"]
    assert filled("train", "test") == ["test", "train"]
