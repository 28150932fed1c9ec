"""A preprocessing function for stock Transform that has no value at zero."""

import tensorflow as tf


def preprocessing_fn(inputs):
    return {"log_price": tf.math.log(inputs["price"]), "label": inputs["label"]}
