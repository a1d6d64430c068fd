/** Cuts a turn's text into the pieces that a selection snaps to. Every offset counts code points. */

function cuts(text, granularity) {
  const segments = Intl.Segmenter
    ? Array.from(new Intl.Segmenter(undefined, { granularity }).segment(text), (part) => part.segment)
    : (text.match(granularity === "word" ? /[\p{L}\p{N}\p{M}]+|[^]/gu : /[^]\p{M}*/gu) ?? []);
  let offset = 0;
  return [0, ...segments.map((segment) => (offset += [...segment].length))];
}

/**
 * The words of `text` (or its letters, with their accents, if `granularity` is "grapheme") and the gaps
 * between them, as {start, end, text, blank}. They are also cut at the edges of `spans`, which need not
 * have come from this browser's idea of a word.
 */
export function cutIntoPieces(text, granularity, spans) {
  const points = [...text];
  const edges = [...new Set([...cuts(text, granularity), ...spans.flatMap(({ start, end }) => [start, end])])];
  edges.sort((a, b) => a - b);
  return edges.slice(1).map((end, index) => {
    const piece = points.slice(edges[index], end).join("");
    return { start: edges[index], end, text: piece, blank: !piece.trim() };
  });
}
