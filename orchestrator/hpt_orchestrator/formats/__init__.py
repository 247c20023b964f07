"""Study files in: one reader for each format, each giving a model.Study."""
