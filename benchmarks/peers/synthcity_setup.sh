#!/bin/sh
# Give synthcity an environment of its own: it needs torch < 2.3 and NumPy < 2, so Python 3.11 or 3.12.
# Only what its metrics import is installed; its generators need more.
set -eu
home="$(dirname "$0")/../../.peers/synthcity"
"${PYTHON:-python3}" -m venv "$home"
"$home/bin/pip" install --quiet --no-compile --no-deps synthcity==0.2.12 xgbse==0.3.3
"$home/bin/pip" install --quiet --no-compile --no-warn-conflicts \
    torch==2.2.2 torchvision==0.17.2 "numpy<2" "pandas<2.3" "pyarrow<22" "scikit-learn<1.7" "scipy<1.14" \
    "xgboost-cpu<3" "lifelines<0.30" "opacus<1.5.4" "networkx<3" "shap<0.47" "monai<1.5" "geomloss<0.3" \
    "tsai<0.5" "fastai<2.8" "fastcore<1.8" "spacy<3.8" optuna loguru pydantic cloudpickle pycox redis tenacity tqdm
touch "$home/ready"
