"""Telling a person what teaching learnt."""

from inspection.teach import ADVISED_REFERENCES, Teaching


def describe_teaching(taught: Teaching) -> str:
    """A few lines: what was left out, what was learnt, and the false-reject rate to expect."""
    recipe = taught.recipe
    lines = [f"Left out {path}: {cause}" for path, cause in taught.left_out]
    lines.append(f"Taught {recipe.folder} from {len(recipe.references)} references (revision {recipe.revision}).")
    scale = recipe.setup.mm_per_pixel
    if outline := recipe.learnt.outline:
        size = f"{outline.size[0]:.1f} x {outline.size[1]:.1f} {'mm' if scale else 'px'}"
        lines.append(f"The slate is {size}. Fixing holes: {len(recipe.learnt.holes.places)}.")
    lines.append(f"A pixel is {scale[0]:.4g} x {scale[1]:.4g} mm." if scale else "No scale: limits are in pixels.")
    low, high = recipe.false_rejects
    lines.append(f"Expect {low:.2%} to {high:.2%} of good slates to be rejected, in batches like these.")
    if recipe.bits == 16 and recipe.slate_level < 1 / 32:
        level = f"{recipe.slate_level:.1%} of full scale"
        lines.append(f"The references are at {level}. If the camera has under 16 bits, teach again with --bits.")
    if len(recipe.references) < ADVISED_REFERENCES:
        lines.append(f"{ADVISED_REFERENCES} references or more would narrow that; add some with --add-to.")
    return "\n".join(lines)
