//! ResNet-18, with the parameter names of torchvision and timm.

use tile_algebra::nn::{self, Sliding};
use tile_algebra::npu::{Npu, Profile};
use tile_algebra::{cpu, prelude::*};

use crate::weights::{Parameter, Weights};
use crate::{Images, Result, say};

const FEATURES: usize = 512;
const CLASSES: usize = 1000;
const EPSILON: f32 = 1e-5;

pub struct ResNet18<'a> {
    stem: Layer<'a>,
    blocks: Vec<Block<'a>>,
    classifier: Parameter<'a>,
    classifier_bias: Parameter<'a>,
}

impl<'a> ResNet18<'a> {
    pub fn load(weights: &Weights<'a>) -> Result<Self> {
        let stem = Layer::load(weights, "", ["conv1", "bn1"], [64, 3, 7], 2)?;
        let (mut blocks, mut inputs) = (Vec::new(), 64);
        for (stage, outputs) in (1..).zip([64, 128, 256, FEATURES]) {
            blocks.push(Block::load(weights, &format!("layer{stage}.0."), inputs, outputs)?);
            blocks.push(Block::load(weights, &format!("layer{stage}.1."), outputs, outputs)?);
            inputs = outputs;
            // ResNet-34 has every tensor of ResNet-18, and more.
            if weights.has(&format!("layer{stage}.2.conv1.weight")) {
                return Err(
                    format!("not ResNet-18: `layer{stage}` has more than two blocks").into()
                );
            }
        }
        let classifier = weights.get("fc.weight", &[CLASSES, FEATURES])?;
        Ok(Self { stem, blocks, classifier, classifier_bias: weights.get("fc.bias", &[CLASSES])? })
    }

    /// The logits of one image.
    pub fn logits(&self, image: &Images, npu: &mut Option<Npu>) -> Result<Vec<f32>> {
        let stem = rectified(self.stem.forward(image, npu)?);
        let (window, sliding) = ((3, 3), Sliding::new().stride((2, 2)).padding((1, 1)));
        let mut features = output_for(&stem, stem.mode_size(1), window, sliding)?;
        nn::try_max_pool2d(&stem, window, sliding, &mut features)?;
        for block in &self.blocks {
            features = block.forward(&features, npu)?;
        }

        let mut pooled = Owned::zeros(row_major((1, FEATURES, 1, 1)))?;
        nn::try_adaptive_avg_pool2d(&features, &mut pooled)?;
        let pooled = pooled.fix((0, .., 0, 0));
        let (weight, bias) = (self.classifier.view(), self.classifier_bias.view());
        let mut logits = vec![0.0; CLASSES];
        let mut output = ViewMut::new(&mut logits, row_major(CLASSES))?;
        match npu {
            Some(npu) => report("fc", &nn::linear_on(npu, &pooled, &weight, &bias, &mut output)?)?,
            None => nn::try_linear(&pooled, &weight, &bias, &mut output)?,
        }
        Ok(logits)
    }
}

/// Two layers, with their input added to their output.
struct Block<'a> {
    first: Layer<'a>,
    second: Layer<'a>,
    /// Brings the input to the output's shape, where they differ.
    shortcut: Option<Layer<'a>>,
}

impl<'a> Block<'a> {
    fn load(weights: &Weights<'a>, prefix: &str, inputs: usize, outputs: usize) -> Result<Self> {
        let stride = outputs / inputs;
        let shortcut = || {
            Layer::load(
                weights,
                prefix,
                ["downsample.0", "downsample.1"],
                [outputs, inputs, 1],
                stride,
            )
        };
        Ok(Self {
            first: Layer::load(weights, prefix, ["conv1", "bn1"], [outputs, inputs, 3], stride)?,
            second: Layer::load(weights, prefix, ["conv2", "bn2"], [outputs, outputs, 3], 1)?,
            shortcut: (stride > 1).then(shortcut).transpose()?,
        })
    }

    fn forward(&self, input: &Images, npu: &mut Option<Npu>) -> Result<Images> {
        let hidden = rectified(self.first.forward(input, npu)?);
        let mut output = self.second.forward(&hidden, npu)?;
        match &self.shortcut {
            Some(shortcut) => output += &shortcut.forward(input, npu)?,
            None => output += input,
        }
        Ok(rectified(output))
    }
}

/// A convolution and its batch norm.
struct Layer<'a> {
    name: String,
    weight: Parameter<'a>,
    sliding: Sliding,
    /// Gamma, beta, mean and variance.
    norm: [Parameter<'a>; 4],
}

impl<'a> Layer<'a> {
    fn load(
        weights: &Weights<'a>,
        prefix: &str,
        [convolution, norm]: [&str; 2],
        [outputs, inputs, window]: [usize; 3],
        stride: usize,
    ) -> Result<Self> {
        let name = format!("{prefix}{convolution}");
        let of_norm = |part| weights.get(&format!("{prefix}{norm}.{part}"), &[outputs]);
        Ok(Self {
            weight: weights.get(&format!("{name}.weight"), &[outputs, inputs, window, window])?,
            sliding: Sliding::new().stride((stride, stride)).padding((window / 2, window / 2)),
            norm: [
                of_norm("weight")?,
                of_norm("bias")?,
                of_norm("running_mean")?,
                of_norm("running_var")?,
            ],
            name,
        })
    }

    fn forward(&self, input: &Images, npu: &mut Option<Npu>) -> Result<Images> {
        let (weight, sliding) = (self.weight.view(), self.sliding);
        let [filters, _, high, wide] = weight.mode_sizes();
        let mut sums = output_for(input, filters, (high, wide), sliding)?;
        match npu {
            Some(npu) => report(
                &self.name,
                &nn::conv2d_on(npu, input, &weight, nn::NoBias, sliding, &mut sums)?,
            )?,
            None => nn::try_conv2d(input, &weight, nn::NoBias, sliding, &mut sums)?,
        }
        let [gamma, beta, mean, variance] = self.norm.each_ref().map(Parameter::view);
        let mut output = Owned::zeros(*sums.layout())?;
        nn::try_batch_norm_inference(&sums, &gamma, &beta, &mean, &variance, EPSILON, &mut output)?;
        Ok(output)
    }
}

fn output_for(
    input: &Images,
    channels: usize,
    window: (usize, usize),
    sliding: Sliding,
) -> Result<Images> {
    let [images, _, height, width] = input.mode_sizes();
    let (down, across) = sliding.try_output_size((height, width), window)?;
    Ok(Owned::zeros(row_major((images, channels, down, across)))?)
}

fn rectified(mut images: Images) -> Images {
    cpu::map_in_place(&mut images, |x| if x < 0.0 { 0.0 } else { x });
    images
}

fn report(layer: &str, profile: &Profile) -> Result<()> {
    let (time, cores, bottleneck) =
        (profile.estimated_time(), profile.cores(), profile.bottleneck());
    let operations = profile.operations();
    Ok(say(format_args!(
        "{layer:21} {time:>8.1?} estimated, {cores:2} cores, {operations:5} operations, bound by {bottleneck}"
    ))?)
}
