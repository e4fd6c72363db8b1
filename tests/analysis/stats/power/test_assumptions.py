import numpy as np

from analysis.stats.power.design.assumptions import population_of
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.design.pilot import read_pilot
from testbed.known_truth.crowds import Crowd


def test_a_pilot_of_like_annotators_leaves_the_default_reaction_wherever_they_may_differ():
    """docs/researcher/planning.md: the default is 0.6, or the annotator SD if that is less."""
    frame = next(Crowd(40, (3, 3), (0.5, 0.6), sd_annotator=0).studies(1, np.random.default_rng(1)))
    options = DesignOptions(positive="1", design="counterbalanced")
    population = population_of(options, (0.5, 0.6), read_pilot(frame, options))
    assert population.sd_annotator < min(0.6, max(world.sd_annotator for world in population.worlds))
    assert all(world.sd_reaction == min(0.6, world.sd_annotator) for world in population.worlds)
