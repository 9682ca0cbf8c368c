"""Define the hyperparameters of the features. Half-lives are in years, and lengths in words.

The default weights were trained with these values: after changing one, retrain them (docs/figures.md).
"""

# Document similarity. The dense z-score has the fusion weight 1.
WORD_FUSION_WEIGHT = 1.2
PHRASE_FUSION_WEIGHT = 0.7
# The fraction of the query's BM25 score against itself that counts as full word overlap.
FULL_OVERLAP_FRACTION = 2 / 3
# The weight of the word overlap in the absolute similarity; the cosine has the remainder.
FIT_WORD_WEIGHT = 0.25
# Estimates the cosine of a document that is not yet encoded.
COSINE_PER_WORD_OVERLAP = 2
# The length correction is clipped to typical lengths. At HALF_NOISE_LENGTH, noise and signal are equal.
TITLE_LENGTH = 20
ABSTRACT_LENGTH = 150
HALF_NOISE_LENGTH = 15

# Link weights. Supervisors, last authors and profiles have weight 1; committee members and co-authors this.
MEMBER_LINK_WEIGHT = 0.3
PROFILE_AGE_YEARS = 1
# Ages are measured from this quantile of the years, so that neither an outlier nor an old export shifts them.
REFERENCE_YEAR_QUANTILE = 0.98
# Recency weights stop decaying after this many half-lives.
MAX_HALF_LIFE_COUNT = 20

# votes.* and phrases.votes. The inverse temperatures apply to z-scores.
BROAD_INVERSE_TEMPERATURE = 0.7
MEDIUM_INVERSE_TEMPERATURE = 1.3
NARROW_INVERSE_TEMPERATURE = 2
DENSE_INVERSE_TEMPERATURE = 1.5
LEXICAL_INVERSE_TEMPERATURE = 1
MIN_VOTE_LOGIT = -40
# Added to a vote share before its logarithm is taken.
VOTE_EPSILON = 1e-5
VOTE_HALF_LIFE = 4
ROLE_VOTE_HALF_LIFE = 5
NEWEST_VOTE_HALF_LIFE = 1.5

# neighbours.*
COLLABORATION_HALF_LIFE = 5
AFFILIATION_HALF_LIFE = 5
# Slightly above 1, which bounds the logarithm for a department without votes.
DEPARTMENT_LIFT_OFFSET = 1.03

# head.portrait, fit.mean, and the *.all profile similarities
CENTROID_HALF_LIFE = 8
MAX_WHITENING_SAMPLE_COUNT = 8000
# Added to the covariance's eigenvalues, whose mean is 1: SHRINKAGE + PRIOR_SAMPLE_COUNT / sample count.
WHITENING_SHRINKAGE = 1.0
WHITENING_PRIOR_SAMPLE_COUNT = 500
# The link weight of a pseudo-document with the mean similarity 0.
MEAN_SIMILARITY_PRIOR_WEIGHT = 0.5

# words.*, phrases.* and focus.*
SUPERVISED_PROFILE_HALF_LIFE = 5
# A reviewer's focus is smoothed towards the pool's, which counts as this many pairs of documents.
FOCUS_PRIOR_PAIR_COUNT = 0.2
FOCUS_EPSILON = 1e-3

# local.*. The inverse temperatures apply to cosines.
LOCAL_DOCUMENT_COUNT = 100
LOCAL_NEIGHBOR_COUNT = 5
LOCAL_INVERSE_TEMPERATURE = 10
FEEDBACK_INVERSE_TEMPERATURE = 15
LOCAL_VOTE_EPSILON = 1e-3

# currency.* and kind.*. The half-lives are part of the feature names.
ACTIVITY_HALF_LIVES = (1, 4, 99)
# A pool with a smaller fraction of thesis links counts as a pool of papers.
MIN_THESIS_LINK_FRACTION = 0.02

# cited.*, coupling.* and cocited.*. A scale is applied before log(1 + x), and so sets where that saturates.
CITATION_HALF_LIFE = 4
RECENT_CITATION_HALF_LIFE = 2
RECENT_CITATION_SCALE = 3
RARE_CITATION_SCALE = 3
CITED_SHARE_SCALE = 10
CITED_SHARE_PRIOR_LINK_COUNT = 2
COUPLING_PRIOR_REFERENCE_COUNT = 10
COUPLING_EXPONENT = 3
ROLE_COUPLING_SCALE = 10
BEST_COUPLING_SCALE = 3
COCITATION_PRIOR_COUNT = 3
# Limits the influence of one citing document, such as a survey.
MAX_COCITATIONS_PER_DOCUMENT = 10

# department.* and boards.*, with scales as above
MIN_DEPARTMENT_SIMILARITY = 0.5
FACULTY_MATCH_WEIGHT = 0.5
DEPARTMENT_SHARE_SCALE = 3
SUPERVISOR_DEPARTMENT_SCALE = 3
BOARD_HALF_LIFE = 4
RECENT_BOARD_HALF_LIFE = 1
SERVED_BOARD_HALF_LIFE = 3
SIMILAR_BOARD_INVERSE_TEMPERATURE = 0.7
RECENT_BOARD_SCALE = 2
SERVED_SHARE_SCALE = 5
JOINT_BOARD_SHARE_SCALE = 10
SIMILAR_BOARD_SCALE = 10
TWO_HOP_BOARD_SCALE = 10
