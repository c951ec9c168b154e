from ._ranks import q_values as q_values
