from ._classifier import SwarmSVMClassifier as SwarmSVMClassifier
from ._swarm import SwarmResult as SwarmResult
from ._swarm import particle_swarm as particle_swarm
