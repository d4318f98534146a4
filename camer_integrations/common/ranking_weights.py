"""The ranking's weights and floors. scripts/fit-ranking writes this file."""

FITTED = {
    "bm25_weight": 0.025,
    "need_weight": 0.3,
    "topic_weight": 0.25,
    "personal_floor": 0.15,
    "general_floor": 0.5,
    "share_of_best": 0.45,
}
