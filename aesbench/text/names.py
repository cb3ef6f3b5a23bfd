"""The names of taggers, tags and features. Importing this loads no library."""

from typing import Literal

Tagger = Literal["lexicon", "nltk", "nltk-lower"]
FeatureSet = Literal["corrected", "released"]

# fmt: off
TAGS = (
    "<pad>", "CC", "CD", "DT", "EX", "FW", "IN", "JJ", "JJR", "JJS", "LS", "MD", "NN", "NNS", "NNP", "NNPS",
    "PDT", "POS", "PRP", "PRP$", "RB", "RBR", "RBS", "RP", "SYM", "TO", "UH", "VB", "VBD", "VBG", "VBN",
    "VBP", "VBZ", "WDT", "WP", "WP$", "WRB", "#", "$", "''", "(", ")", ",", ".", ":", "``",
)
LINGUISTIC = (
    "mean_word", "word_var", "mean_sent", "sent_var", "ess_char_len", "word_count", "prep_comma",
    "unique_word", "clause_per_s", "mean_clause_l", "max_clause_in_s", "spelling_err", "sent_ave_depth",
    "ave_leaf_depth", "automated_readability", "linsear_write", "stop_prop", "positive_sentence_prop",
    "negative_sentence_prop", "neutral_sentence_prop", "overall_positivity_score", "overall_negativity_score",
)
TAG_SHARES = (
    ",", ".", "VB", "JJR", "WP", "PRP$", "VBN", "VBG", "IN", "CC", "JJS", "PRP", "MD", "WRB", "RB", "VBD",
    "RBR", "VBZ", "NNP", "POS", "WDT", "DT", "CD", "NN", "TO", "JJ", "VBP", "RP", "NNS",
)
READABILITY = (
    "Kincaid", "ARI", "Coleman-Liau", "FleschReadingEase", "GunningFogIndex", "LIX", "SMOGIndex", "RIX",
    "DaleChallIndex", "characters_per_word", "syll_per_word", "words_per_sentence", "sentences_per_paragraph",
    "type_token_ratio", "characters", "syllables", "words", "wordtypes", "sentences", "paragraphs",
    "long_words", "complex_words", "complex_words_dc", "tobeverb", "auxverb", "conjunction", "pronoun",
    "preposition", "nominalization", "pronoun_opener", "interrogative_opener", "article_opener",
    "subordination_opener", "conjunction_opener", "preposition_opener",
)
# fmt: on
FEATURE_NAMES = LINGUISTIC + TAG_SHARES + READABILITY
