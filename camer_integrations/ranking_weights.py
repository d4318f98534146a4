"""The ranking's weights and floors. scripts/fit-ranking writes this file."""

FITTED = {
    "bm25_weight": 0.03,
    "need_weight": 0.3,
    "topic_weight": 0.2,
    "newest_weight": 0.1,
    "person_weight": 0.1,
    "health_weight": 0.08,
    "mismatch_weight": 0.05,
    "personal_floor": 0.15,
    "general_floor": 0.5,
    "share_of_best": 0.45,
}
