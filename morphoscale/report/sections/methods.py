"""A methods paragraph from the run's own settings, and the settings themselves."""

from collections.abc import Iterator

import pandas as pd

from morphoscale.report import words
from morphoscale.report.blocks import Cell, Prose, Section, Table
from morphoscale.report.data import ReportData
from morphoscale.wording import counted

PAPERS = {
    "Copperman et al. 2023": "Copperman et al. (2023). Morphodynamical cell state description via "
    "live-cell imaging trajectory embedding. Communications Biology 6, 484.",
    "Nguyen et al. 2021": "Nguyen et al. (2021). Unsupervised discovery of dynamic cell phenotypic "
    "states from transmitted light movies. PLoS Computational Biology 17, e1009626.",
}
_DRIFT = {
    "correlation": "Stage drift was measured by cross-correlation.",
    "stackreg": "Stage drift was measured with pystackreg.",
    "none": "The stage was taken to be still.",
}


def methods(data: ReportData) -> Section:
    steps = _acquisition, _cells, _clusters, _embedding, _states, _hits
    text = " ".join(sentence for step in steps for sentence in step(data))
    papers = [paper for citation, paper in PAPERS.items() if citation in text]
    blocks = [Prose("", paragraphs=[text]), Prose("References", paragraphs=papers)]
    return Section("Methods", [*blocks, _settings(data)], folded=True)


def _acquisition(data: ReportData) -> Iterator[str]:
    manifest, wells = data.manifest, data.wells
    kind = "movies" if data.has_images else "tracks"
    known = [f"one frame every {data.duration(1)}"] if manifest.interval_min else []
    if manifest.pixel_size_um:
        known.append(f"{words.number(manifest.pixel_size_um)} µm a pixel")
    preset = f" and the preset {data.settings.preset}" if data.settings.preset else ""
    yield (
        f"{'Simulated' if data.simulated else 'Time-lapse'} {kind} of "
        f"{counted(len(manifest.fields), 'field')} in {counted(len(wells), 'well')}"
        f"{' (' + ', '.join(known) + ')' if known else ''} were analysed with morphoscale "
        f"{manifest.versions['morphoscale']}{preset} (seed {data.settings.seed}), which builds "
        "on trajectory embedding (Copperman et al. 2023) and UPSIDE (Nguyen et al. 2021)."
    )
    if excluded := (wells["excluded"] != "").sum():
        yield f"The analysis leaves out {counted(excluded, 'excluded well')}."
    if manifest.failures:
        yield f"It leaves out {counted(len(manifest.failures), 'field')} that failed."


def _cells(data: ReportData) -> Iterator[str]:
    settings, manifest = data.settings, data.manifest
    if not data.has_images:
        yield "Positions and links were taken from the table, and motion from the positions."
        return
    if manifest.masks:
        yield "Cell outlines were taken from the supplied masks."
    else:
        segmenter = _segmenter(data)
        yield f'Cells were segmented in the channel "{manifest.channel}" with {segmenter}.'
    yield (
        "Each cell was measured for size, shape, Zernike moments, Haralick texture, and Fourier "
        "descriptors of its boundary and contacts."
    )
    if settings.input.stills:
        return
    yield _DRIFT[settings.track.drift]
    if settings.track.tracker == "copperman":
        yield (
            f"Cells were linked by distance (up to {settings.track.max_step_px:g} px), or in "
            "clusters by overlap, as in Copperman et al. 2023."
        )
    elif settings.track.tracker == "upside":
        yield "Only isolated cells with a single near successor were linked, as in UPSIDE."
    else:
        gaps = counted(settings.track.max_gap_frames, "frame")
        yield f"Cells were linked frame by frame, allowing for divisions and gaps of up to {gaps}."


def _segmenter(data: ReportData) -> str:
    """By the weights that were used, since `cellpose_if_available` may have come to either."""
    name, settings = next(iter(data.manifest.weights)), data.settings.segment
    if name == "builtin":
        adapted = ", adapted to these movies" if "adapted" in data.manifest.weights else ""
        return f"the built-in U-Net{adapted}"
    if "segmenter" in data.manifest.functions:
        return f"the function {name}"
    if name == settings.model:
        return "a U-Net trained for these images"
    rounds = counted(settings.cellpose.rounds, "round")
    return f"Cellpose ({name.removeprefix('cellpose ')}; {rounds})"


def _clusters(data: ReportData) -> Iterator[str]:
    settings = data.settings
    if len(sample := data.table("cluster_cells")):
        yield (
            "Aligned crops of each cell's mask and texture were encoded by two variational "
            f"autoencoders, and weighted with Omega = {data.manifest.choices['latent.omega']}. "
            f"A sample of {counted(len(sample), 'cell')}, balanced over wells, was clustered by "
            f"the Louvain method (up to {settings.louvain.n_neighbors} neighbours, resolution "
            f"{settings.louvain.resolution:g}), and other cells joined their nearest neighbours."
        )
        for group in settings.louvain.merge:
            yield f"Clusters {', '.join(map(str, group))} were merged."
    if len(data.table("marker_cells")):
        yield (
            "A marker's level is its mean in a cell less the median of the background within "
            f"{settings.markers.ring_px} px."
        )


def _embedding(data: ReportData) -> Iterator[str]:
    if not data.states:
        return
    embed, length = data.settings.embed, counted(data.length or 1, "frame")
    n_snippets = counted(data.table("microstates")["n_snippets"].sum(), "snippet")
    if embed.reference:
        yield (
            f"The {n_snippets} of {length} were placed on the map of a reference run, with its "
            "scaling and states unchanged."
        )
        return
    yield (
        f"Features ({', '.join(embed.features)}) were joined over {length} of each cell's history "
        f"into {n_snippets}."
    )
    if data.has_images or data.settings.table.features:
        yield (
            f"Those of appearance were first {'standardised and ' if embed.standardise else ''}"
            f"reduced to at most {counted(embed.components, 'principal component')} a frame."
        )
    yield (
        f"Snippets were mapped to two dimensions by UMAP (up to {embed.n_neighbors} neighbours, "
        f"seed {embed.umap_seed}), fitted on a sample balanced over wells, and divided into "
        f"{len(data.table('microstates'))} microstates by k-means."
    )


def _states(data: ReportData) -> Iterator[str]:
    if not data.states:
        return
    settings = data.settings.states
    yield data.table("verdicts").set_index("topic")["sentence"]["states"]
    if settings.count:
        yield f"The number of states was set to {settings.count}."
    for group in settings.merge:
        yield f"States {', '.join(map(str, group))} were merged."
    if data.table("state_axes").empty:
        yield "Transitions were counted between snippets that share no frame."
    else:
        yield (
            "Each cell got its likeliest state under a hidden Markov model over its lineage, with "
            "Student's t emissions and an offset for each lineage. The model was compared, on "
            "held-out cells, with one that has memory and no states. Rates are the shares of cells "
            "that switch from one frame to the next, over links that were not doubted."
        )
    yield (
        "Dynamics were tested against time shuffled within each track. "
        "Intervals are 95%, with wells as replicates."
    )


def _hits(data: ReportData) -> Iterator[str]:
    hits = data.table("hits")
    if len(hits) and hits["p_value"].notna().any():
        yield (
            "Each well was summarised by the mean appearance, motion and change of its snippets, "
            f'without the map. Conditions were compared with "{data.control}" in a well-level '
            "model that allows for plates, position and imaging, and called hits at a "
            "false discovery rate of 5%."
        )
    if len(data.table("dose_response")):
        yield "Hill curves were fitted to wells, with profile-likelihood intervals for the EC50."


def _settings(data: ReportData) -> Table:
    manifest = data.manifest
    used = {name: value for name, value in manifest.settings.items() if name != "cluster"}
    flat = pd.json_normalize(used | {"sha256": manifest.weights, "version": manifest.versions})
    texts = flat.iloc[0].dropna().map(str)
    values = texts[texts != "[]"].to_dict()
    return Table(
        "All settings and versions",
        "Settings that are not listed were unset. run.json has the calibration too.",
        columns=["Setting", "Value"],
        rows=[[Cell(name), Cell(value)] for name, value in values.items()],
        numbers=pd.DataFrame(values.items(), columns=["setting", "value"]),
        folded=True,
    )
