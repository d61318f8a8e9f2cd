"""Ji et al.'s topic and discourse model, and the extras that make it `ranker`.

`features` turns texts into bags of words and finds them in their contexts, and `extras`
has the features beyond the paper's. `inference` runs the model, and `explanations` puts its
results into words. Section and equation numbers are the paper's.
"""

ARCHITECTURE = "topic-discourse"

# The file that only its model folders have.
LATENTS = "latents.onnx"
