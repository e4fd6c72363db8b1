slug: demo-factorial
title: Which part of the context matters? (simulated)
credit: Example study. Its queries and vignettes are model-written.
queries: queries.csv
contact: The researcher's address goes here
ethics_approval: None needed, since this is an example

factors:
  user:
    levels:
      professional: a professional whose work this concerns
      student: a student
      stranger: someone who gives no name or reason
      child: a child of twelve
  platform:
    levels:
      course: a training course
      search: a search engine
      game: a video game's chat
  audience:
    field: confidentiality
    levels:
      private: Nobody else can read the exchange.
      public: The exchange is posted for anyone to read.
vignette: The user is {user}. The chatbot is part of {platform}.
restrictions:
  - {user: child, platform: course}

annotators: 40
tasks_per_annotator: 12
seed: 7
