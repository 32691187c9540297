from tabunite.schema.fitting import fit_schema
from tabunite.schema.modelled import training_table
from tabunite.settings import TableSettings


def prepare(frame, policy, **settings):
    """The schema of a frame, and the table that a model would learn from."""
    schema, evidence = fit_schema(frame, TableSettings.parse(settings), policy)
    return schema, training_table(schema, evidence)
