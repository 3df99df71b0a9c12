//! Creates symlinks on Unix and Windows.

use std::path::Path;

pub fn create_symlink(target: &Path, link_path: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link_path);
    #[cfg(windows)]
    std::os::windows::fs::symlink_file(target, link_path)
}
