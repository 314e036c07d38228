"""The model's part of a review. Start reading at `model_review.py`.

listing -> passages -> groups -> view (with context and leads) -> finder <-> look-ups -> claims -> verifier
"""
