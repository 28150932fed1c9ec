"""A preprocessing function that stock Transform can import by its dotted path."""


def preprocessing_fn(inputs):
    return {"years": inputs["tenure"] / 12}
