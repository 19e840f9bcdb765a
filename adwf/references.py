"""The papers that the methods paragraphs cite."""

_REFERENCES = {
    "Guyon et al. 2002": "Guyon I, Weston J, Barnhill S, Vapnik V (2002). Gene selection for cancer "
    "classification using support vector machines. Machine Learning 46, 389-422.",
    "Johnson et al. 2007": "Johnson WE, Li C, Rabinovic A (2007). Adjusting batch effects in microarray "
    "expression data using empirical Bayes methods. Biostatistics 8, 118-127.",
    "Nadeau and Bengio 2003": "Nadeau C, Bengio Y (2003). Inference for the generalization error. "
    "Machine Learning 52, 239-281.",
    "Wang et al. 2020": "Wang G, Sarkar A, Carbonetto P, Stephens M (2020). A simple new approach to "
    "variable selection in regression, with application to genetic fine mapping. Journal of the Royal "
    "Statistical Society B 82, 1273-1300.",
    "Platt 1999": "Platt JC (1999). Probabilistic outputs for support vector machines and comparisons to "
    "regularized likelihood methods. Advances in Large Margin Classifiers, 61-74.",
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a "
    "practical and powerful approach to multiple testing. Journal of the Royal Statistical Society B 57, "
    "289-300.",
    "Cox 1972": "Cox DR (1972). Regression models and life-tables. Journal of the Royal Statistical Society "
    "B 34, 187-220.",
    "Harrell et al. 1982": "Harrell FE, Califf RM, Pryor DB, Lee KL, Rosati RA (1982). Evaluating the yield "
    "of medical tests. JAMA 247, 2543-2546.",
    "Uno et al. 2007": "Uno H, Cai T, Tian L, Wei LJ (2007). Evaluating prediction rules for t-year "
    "survivors with censored regression models. Journal of the American Statistical Association 102, "
    "527-537.",
    "Laird and Ware 1982": "Laird NM, Ware JH (1982). Random-effects models for longitudinal data. "
    "Biometrics 38, 963-974.",
    "Crawford and Garthwaite 2006": "Crawford JR, Garthwaite PH (2006). Comparing patients' predicted test "
    "scores from a regression equation with their obtained scores: a significance test and point estimate of "
    "abnormality with accompanying confidence limits. Neuropsychology 20, 259-271.",
    "Holm 1979": "Holm S (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics 6, 65-70.",
    "Andersson et al. 2003": "Andersson JLR, Skare S, Ashburner J (2003). How to correct susceptibility "
    "distortions in spin-echo echo-planar images: application to diffusion tensor imaging. NeuroImage 20, "
    "870-888.",
    "Basser et al. 1994": "Basser PJ, Mattiello J, LeBihan D (1994). MR diffusion tensor spectroscopy and "
    "imaging. Biophysical Journal 66, 259-267.",
    "Chang et al. 2005": "Chang LC, Jones DK, Pierpaoli C (2005). RESTORE: robust estimation of tensors by "
    "outlier rejection. Magnetic Resonance in Medicine 53, 1088-1095.",
    "Desikan et al. 2006": "Desikan RS, et al. (2006). An automated labeling system for subdividing the "
    "human cerebral cortex on MRI scans into gyral based regions of interest. NeuroImage 31, 968-980.",
    "Fischl 2012": "Fischl B (2012). FreeSurfer. NeuroImage 62, 774-781.",
    "Garyfallidis et al. 2014": "Garyfallidis E, et al. (2014). Dipy, a library for the analysis of "
    "diffusion MRI data. Frontiers in Neuroinformatics 8, 8.",
    "Gong 2013": "Gong G (2013). Local diffusion homogeneity (LDH): an inter-voxel diffusion MRI metric for "
    "assessing inter-subject white matter variability. PLoS ONE 8, e66366.",
    "Gorgolewski et al. 2011": "Gorgolewski K, et al. (2011). Nipype: a flexible, lightweight and extensible "
    "neuroimaging data processing framework in Python. Frontiers in Neuroinformatics 5, 13.",
    "Iglesias et al. 2015": "Iglesias JE, et al. (2015). A computational atlas of the hippocampal formation "
    "using ex vivo, ultra-high resolution MRI: application to adaptive segmentation of in vivo MRI. "
    "NeuroImage 115, 117-137.",
    "Jenkinson et al. 2012": "Jenkinson M, et al. (2012). FSL. NeuroImage 62, 782-790.",
    "Kellner et al. 2016": "Kellner E, Dhital B, Kiselev VG, Reisert M (2016). Gibbs-ringing artifact "
    "removal based on local subvoxel-shifts. Magnetic Resonance in Medicine 76, 1574-1581.",
    "Mori et al. 2008": "Mori S, et al. (2008). Stereotaxic white matter atlas based on diffusion tensor "
    "imaging in an ICBM template. NeuroImage 40, 570-582.",
    "Smith et al. 2006": "Smith SM, et al. (2006). Tract-based spatial statistics: voxelwise analysis of "
    "multi-subject diffusion data. NeuroImage 31, 1487-1505.",
    "Baykara et al. 2016": "Baykara E, et al. (2016). A novel imaging marker for small vessel disease "
    "based on skeletonization of white matter tracts and diffusion histograms. Annals of Neurology 80, "
    "581-592.",
    "Hoy et al. 2014": "Hoy AR, Koay CG, Kecskemeti SR, Alexander AL (2014). Optimization of a free water "
    "elimination two-compartment model for diffusion tensor imaging. NeuroImage 103, 323-333.",
    "Abraham et al. 2014": "Abraham A, et al. (2014). Machine learning for neuroimaging with scikit-learn. "
    "Frontiers in Neuroinformatics 8, 14.",
    "Thyreau et al. 2018": "Thyreau B, Sato K, Fukuda H, Taki Y (2018). Segmentation of the hippocampus by "
    "transferring algorithmic knowledge for large cohort processing. Medical Image Analysis 43, 214-228.",
    "Veraart et al. 2016": "Veraart J, et al. (2016). Denoising of diffusion MRI using random matrix theory. "
    "NeuroImage 142, 394-406.",
    "Yushkevich et al. 2016": "Yushkevich PA, et al. (2016). Fast automatic segmentation of hippocampal "
    "subfields and medial temporal lobe subregions in 3 Tesla and 7 Tesla T2-weighted MRI. "
    "Alzheimer's & Dementia 12, P126-P127.",
}


def cited_in(text: str) -> list[str]:
    return [reference for mention, reference in _REFERENCES.items() if mention in text]
