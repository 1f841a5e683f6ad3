//! The tensors of a safetensors file, as 32-bit floats.

use anyhow::{Result, bail, ensure};
use half::{bf16, f16};
use ndarray::{Array, Dimension, IntoDimension};
use safetensors::{Dtype, SafeTensors};

/// The tensors whose names start alike.
pub(super) struct Weights<'a> {
    file: &'a SafeTensors<'a>,
    prefix: String,
}

impl<'a> Weights<'a> {
    /// A checkpoint with a task's head has the encoder under `bert`.
    pub(super) fn new(file: &'a SafeTensors<'a>) -> Self {
        let is_nested = file.tensor("bert.embeddings.word_embeddings.weight").is_ok();
        Self { file, prefix: if is_nested { "bert." } else { "" }.into() }
    }

    pub(super) fn under(&self, name: &str) -> Self {
        Self { file: self.file, prefix: format!("{}{name}.", self.prefix) }
    }

    pub(super) fn get<S: IntoDimension>(&self, name: &str, shape: S) -> Result<Array<f32, S::Dim>> {
        let (name, shape) = (format!("{}{name}", self.prefix), shape.into_dimension());
        let tensor = self.file.tensor(&name)?;
        let (found, expected) = (tensor.shape(), shape.slice());
        ensure!(found == expected, "{name} has the shape {found:?}, but the model's config says {expected:?}");
        let values = match tensor.dtype() {
            Dtype::F32 => floats(tensor.data(), f32::from_le_bytes),
            Dtype::F64 => floats(tensor.data(), |bytes| f64::from_le_bytes(bytes) as f32),
            Dtype::F16 => floats(tensor.data(), |bytes| f16::from_le_bytes(bytes).into()),
            Dtype::BF16 => floats(tensor.data(), |bytes| bf16::from_le_bytes(bytes).into()),
            other => bail!("{name} holds {other:?} values. Choose a model that is not quantized"),
        };
        Ok(Array::from_shape_vec(shape, values)?)
    }
}

fn floats<const N: usize>(bytes: &[u8], read: impl Fn([u8; N]) -> f32) -> Vec<f32> {
    bytes.as_chunks().0.iter().copied().map(read).collect()
}
