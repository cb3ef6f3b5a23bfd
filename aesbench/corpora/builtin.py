"""The corpora that aesbench knows, registered as any plugin's are. Light to import."""

import tomllib
from pathlib import Path

from aesbench.data.spec import CorpusSpec, Download
from aesbench.models.hooks import hookimpl

_GITHUB = "https://raw.githubusercontent.com"
_ASAP = (
    f"{_GITHUB}/Martialkouass/Automated-essay-scoring-Machine-Learning-Model"
    "/2fa794dc5860383eeda8c197d873edbeff238206"
)
_ASAP_TRAITS = f"{_GITHUB}/lwsam/lwsam.github.io/942f7bf5f029bbb67a971762fe13092d6d68863f/ASAP%2B%2B"
_ASAP_TRAIT_HASHES = (
    "94cfbddd1587ceb73718748a45a2a721f41a82b5ceac808a726d554ec635ba40",
    "0ce13845b51bbe842e964e92c91789b1b46ebbb1a8a22799c0e338e5ab74f25c",
    "df34948746f2a961f07cbe651769abd940ad944c2b76962501bf843032153f08",
    "6b804b0a0e6d9144c3c04c77706736f5eb2ea569dc7fc093e742945252615893",
    "c0e8267dd074056b58fc8fe5c5c17df06571aef7d225bfb08e5af9cdc75cf804",
    "caa03f092ce7b724cb0eaec237d059495f3c9823374f844db430bfcdea019dba",
)
_ELLIPSE = f"{_GITHUB}/scrosseye/ELLIPSE-Corpus/b5f4469611d2596810d31d1a60921e54ce97ad07"
ELLIPSE_PASSWORD = "ellipse_test"  # Its authors publish this in their README.

_ELLIPSE_TEST = Download(
    f"{_ELLIPSE}/ELLIPSE_Final_github_test.zip",
    "7e990c6392a9df9554d15bdd22f0b568d19095cd6676ad39cb1eaa69c977ed7a",
    member="ELLIPSE_Final_github_test.csv",
    password=ELLIPSE_PASSWORD,
)
_PERSUADE = f"{_GITHUB}/mariebexte/generalizing-similarity/47ab7b11d2990a34dbeb71145cf14f4f8b116aab"
_PERSUADE_HASHES = tomllib.loads(Path(__file__).with_name("persuade-15k.toml").read_text("utf-8"))
_PERSUADE_TERMS = "The PERSUADE 2.0 corpus (Crossley et al. 2024), CC BY-NC-SA 4.0."

DEMO = CorpusSpec(
    "demo",
    "aesbench.corpora.demo:generate",
    summary="Synthetic essays for trying things out",
    terms="Synthetic: generated from a seed. Results on it say nothing about real essays.",
    essays=480,
)
ASAP = CorpusSpec(
    "asap++",
    "aesbench.corpora.asap:read",
    paper="Mathias and Bhattacharyya 2018",
    summary="US school essays, grades 7 to 10; the field's benchmark",
    needs="Kaggle's training_set_rel3.tsv (loose or zipped) and ASAP++'s Prompt-1.csv to Prompt-6.csv",
    terms=(
        "Essays and overall scores: the Hewlett Foundation's ASAP competition, under Kaggle's rules and not "
        "for redistribution. The official copy is at https://www.kaggle.com/c/asap-aes/data; 'data fetch' "
        "uses an unofficial mirror of it. Trait scores of prompts 1 to 6: ASAP++ (Mathias and Bhattacharyya "
        "2018), CC BY-SA 4.0, for non-commercial research."
    ),
    essays=12_976,
    fingerprint="578cd63e3363117c",
    downloads=(
        Download(
            f"{_ASAP}/training_set_rel3.tsv",
            "cf04127eaff3224ce4aab64654e62e5738d3d672c61bb998546dd1674c60d312",
        ),
        *(Download(f"{_ASAP_TRAITS}/Prompt-{n}.csv", sha) for n, sha in enumerate(_ASAP_TRAIT_HASHES, 1)),
    ),
)
ELLIPSE = CorpusSpec(
    "ellipse",
    "aesbench.corpora.ellipse:read",
    paper="Crossley et al. 2023",
    summary="Essays by English learners in US schools, in half points",
    needs="ELLIPSE_Final_github_train.csv, ELLIPSE_Final_github_test.csv or both",
    terms="The ELLIPSE corpus (Crossley et al.), CC BY-NC-SA 4.0.",
    essays=6_482,
    downloads=(
        Download(
            f"{_ELLIPSE}/ELLIPSE_Final_github_train.csv",
            "782344e99668a3ff508d7410c0eb6e36da70f3b28f81c96e367f1ca04924b06c",
        ),
        _ELLIPSE_TEST,
    ),
)
ELLIPSE_TEST = CorpusSpec(
    "ellipse-test",
    "aesbench.corpora.ellipse:read_test",
    paper="Crossley et al. 2023",
    summary="The official test file of ELLIPSE, with all its 44 prompts",
    needs="ELLIPSE_Final_github_test.csv, loose or in its zip",
    terms=ELLIPSE.terms,
    essays=2_571,
    fingerprint="a42f687ea5ae3bcb",
    downloads=(_ELLIPSE_TEST,),
)
PERSUADE_15K = CorpusSpec(
    "persuade-15k",
    "aesbench.corpora.persuade:read_15k",
    paper="Crossley et al. 2024",
    summary="1,000 US school essays on each of PERSUADE's 15 prompts, scored 1 to 6",
    needs="the folders data/0 to data/14 of github.com/mariebexte/generalizing-similarity, loose or zipped",
    terms=f"{_PERSUADE_TERMS} The sample is that of Bexte, Ding and Horbach (2025).",
    essays=15_000,
    fingerprint="5b26836003c61d86",
    downloads=tuple(
        Download(f"{_PERSUADE}/{path}", sha, folder=path.rpartition("/")[0])
        for path, sha in _PERSUADE_HASHES.items()
    ),
)
PERSUADE = CorpusSpec(
    "persuade",
    "aesbench.corpora.persuade:read_whole",
    paper="Crossley et al. 2024",
    summary="The whole of PERSUADE 2.0, with subgroups",
    needs="persuade_2.0_human_scores_demo_id_github.csv, or persuade_corpus_2.0_train.csv and _test.csv",
    terms=_PERSUADE_TERMS,
    essays=25_996,
)
ASAP2 = CorpusSpec(
    "asap2",
    "aesbench.corpora.persuade:read_asap2",
    paper="Crossley et al. 2025",
    summary="ASAP 2.0: source-based essays on 7 of PERSUADE's prompts, with subgroups",
    needs="ASAP_2_Final_github_train.csv and ASAP_2_Final_github_test.csv",
    terms="The ASAP 2.0 corpus (Crossley et al.). Its terms are at github.com/scrosseye/ASAP_2.0.",
)
ICLE = CorpusSpec(
    "icle",
    "aesbench.corpora.icle:read",
    paper="Persing and Ng 2014",
    summary="University learners' essays with prompt adherence scores and folds",
    needs=(
        "your ICLE export (one .txt for each essay, and metadata.csv), PromptAdherenceScores.txt and "
        "PromptAdherenceFolds.txt"
    ),
    terms=(
        "Essays: the International Corpus of Learner English, under your licence from UCLouvain. Prompt "
        "adherence and thesis clarity scores and folds: Persing and Ng. ICLE++ scores: Li and Ng (MIT)."
    ),
    essays=830,
)


@hookimpl
def aesbench_corpora() -> list[CorpusSpec]:
    return [DEMO, ASAP, ELLIPSE_TEST, PERSUADE_15K, ELLIPSE, PERSUADE, ASAP2, ICLE]
