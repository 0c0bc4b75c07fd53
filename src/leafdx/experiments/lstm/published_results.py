"""What the LSTM paper compares, and its published figures."""

TRAINING_PERCENTAGES = (60, 70, 80, 90)
TABLE_PERCENTAGE = 90  # the one in the tables and in Figure 4
COMPARED_OPTIMIZERS = ("si-bmo", "blue-monkey", "salp-swarm", "cat-and-mouse", "poor-and-rich")
BASELINE_METHODS = ("cnn", "lgp-svm", "dbn", "gru")
INITIALIZATIONS = {"gradient": "after gradient training", "random": "from a random start"}
BINARY_TASK, MULTICLASS_TASK = "Healthy against diseased", "All classes"

METRICS = {
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F-measure",
    "mcc": "MCC",
    "npv": "NPV",
    "fpr": "FPR",
    "fnr": "FNR",
}
# Tables II and III as they are printed, in the order of METRICS.
PUBLISHED_RESULTS = {
    "cnn": (0.858448, 0.681948, 0.816199, 0.895579, 0.87662, 0.518841, 0.602566, 0.318052, 0.141552),
    "lgp-svm": (0.822111, 0.62034, 0.771897, 0.867299, 0.8441, 0.422443, 0.536042, 0.37966, 0.177889),
    "dbn": (0.80163, 0.588273, 0.747419, 0.851083, 0.82562, 0.371336, 0.502564, 0.411727, 0.198364),
    "gru": (0.828, 0.629902, 0.779002, 0.871926, 0.849395, 0.437549, 0.546174, 0.370098, 0.172),
    "si-bmo": (0.944262, 0.873101, 0.929117, 0.964938, 0.954488, 0.795348, 0.808989, 0.126899, 0.055738),
    "none": (0.739268, 0.517932, 0.681059, 0.811235, 0.773581, 0.322225, 0.414807, 0.482068, 0.260732),
}
