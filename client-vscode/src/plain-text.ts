/** Escapes `$(name)`, which VS Code would draw as an icon in status items and pickers. */
export function escapeIcons(text: string): string {
  return text.replace(/\$\([a-z0-9-]+(~[a-z]+)?\)/gi, "\\$&");
}

/** Breaks up `[label](command:...)`, since VS Code has no way to escape a link in a message. */
export function breakLinks(text: string): string {
  return text.replaceAll("](", "] (");
}
