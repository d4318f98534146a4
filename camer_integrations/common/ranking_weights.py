"""The ranking's weights and floors. scripts/fit-ranking writes this file."""

FITTED = {
    "bm25_weight": 0.02,
    "need_weight": 0.2,
    "topic_weight": 0.25,
    "personal_floor": 0.15,
    "general_floor": 0.52,
    "share_of_best": 0.5,
}
