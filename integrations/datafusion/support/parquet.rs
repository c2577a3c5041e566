//! Sessions over a folder of Parquet files.

use std::error::Error;
use std::path::Path;

use datafusion::prelude::{ParquetReadOptions, SessionContext};

/// Registers each `NAME.parquet` file, and each subfolder `NAME`, as the table `NAME`.
pub async fn register_folder(
    context: &SessionContext,
    folder: &Path,
) -> Result<(), Box<dyn Error>> {
    let entries = folder
        .read_dir()
        .map_err(|error| format!("{}: {error}", folder.display()))?;
    for entry in entries {
        let path = entry?.path();
        if path.is_dir()
            || path
                .extension()
                .is_some_and(|extension| extension == "parquet")
        {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            let options = ParquetReadOptions::default();
            context
                .register_parquet(&*name, path.to_string_lossy(), options)
                .await?;
        }
    }
    Ok(())
}
