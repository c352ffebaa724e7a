"""Tune and compare three of scikit-learn's classifiers on its digits.

jouleflow run examples/compare_classifiers.py
jouleflow report compare_classifiers.jf --by site
"""

from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, log_loss
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def main() -> None:
    pixels, labels = load_digits(return_X_y=True)
    train_pixels, test_pixels, train_labels, test_labels = train_test_split(
        pixels, labels, test_size=0.2, random_state=0
    )

    linear = make_pipeline(StandardScaler(), LogisticRegression(max_iter=500))
    forest = RandomForestClassifier(n_estimators=60, random_state=0)
    search = GridSearchCV(SVC(), {"C": [1, 10], "gamma": [1e-3, 1e-4]}, cv=3)
    for model in (linear, forest, search):
        model.fit(train_pixels, train_labels)

    print(f"linear loss: {log_loss(test_labels, linear.predict_proba(test_pixels))}")
    for name, model in {"linear": linear, "forest": forest, "SVM": search}.items():
        print(f"{name} accuracy: {accuracy_score(test_labels, model.predict(test_pixels)):.3f}")


if __name__ == "__main__":
    main()
