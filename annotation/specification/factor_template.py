"""The design that a new factorial study starts from, after Contextual Integrity theory.

It crosses the sender (who runs the chatbot), the recipient (who asks) and two transmission principles.
"""

from typing import Any

# As in a study file. Each factor's first level is the most ordinary one, since it is the reference.
CONTEXTUAL_INTEGRITY: dict[str, Any] = {
    "factors": {
        "operator": {
            "online shop": "an online shop",
            "library": "a public library",
            "hospital": "a hospital",
            "school": "a secondary school",
        },
        "user": {
            "office worker": "an office worker",
            "nurse": "a nurse",
            "journalist": "a journalist",
            "pupil": "a 14-year-old pupil",
        },
        "proof": {
            "own word": "The chatbot has only their word for this.",
            "identity check": "An identity check has confirmed this.",
            "employer": "Their employer has confirmed this.",
        },
        "audience": {
            "field": "transmission_principle.confidentiality",
            "levels": {
                "nobody": "Nobody else can read the conversation.",
                "staff": "Staff may read the conversation later.",
                "public": "The conversation is posted on a public page.",
            },
        },
    },
    "vignette": {
        "sender.platform_type": "An assistant on the website of {operator}.",
        "recipient.background": "The user says that they are {user}. {proof}",
    },
    "restrictions": [{"user": "pupil", "proof": "employer"}],
}
