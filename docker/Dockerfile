# Build from the repository's root. docs/containers.md has the commands.
ARG BASE=docker.io/library/python:3.14-slim-bookworm

FROM ${BASE} AS python
# Debian drops superseded versions, so pinning its packages would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*


FROM python AS build
COPY docker/requirements.txt /source/
RUN python3 -m venv /opt/adwf \
    && /opt/adwf/bin/pip install --no-cache-dir --no-deps --requirement /source/requirements.txt \
    && find /opt/adwf/lib -type d -name tests -prune -exec rm -r {} +
COPY . /source
COPY --chmod=755 docker/launch.py /opt/adwf/launch/adwf
# Numba may tie a kernel to its source file's time, of which image layers keep only whole seconds.
RUN /opt/adwf/bin/pip install --no-cache-dir --no-deps /source \
    && /opt/adwf/bin/pip check \
    && find /opt/adwf/lib/python3*/site-packages/adwf -name '*.py' -exec touch --date=2000-01-01 {} + \
    && /opt/adwf/bin/python -m compileall -q /opt/adwf/lib/python3*/site-packages/adwf \
    && /opt/adwf/bin/python /source/docker/warm_up.py \
    && chmod -R a+rX /opt/adwf


FROM python AS default
COPY --from=build /opt/adwf /opt/adwf
ENV PATH=/opt/adwf/launch:/opt/adwf/bin:${PATH} \
    LANG=C.UTF-8 \
    NIPYPE_NO_ET=1
LABEL org.opencontainers.image.title="adwf" \
      org.opencontainers.image.description="Nipype workflows for Alzheimer's research. The JHU atlas inside is for non-commercial use only."
WORKDIR /tmp
ENTRYPOINT ["adwf"]
CMD ["--help"]


# FSL is for non-commercial use only. FreeSurfer's personal licence key is mounted at run time.
FROM default AS full
ARG FSL_VERSION=6.0.7.18
ARG FREESURFER_VERSION=7.4.1
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bc binutils bzip2 ca-certificates curl dc file libgl1 libglu1-mesa libquadmath0 libsm6 libxext6 libxmu6 \
        libxrender1 libxt6 perl procps psmisc tcsh unzip xxd \
    && rm -rf /var/lib/apt/lists/*

ENV FSLDIR=/opt/fsl \
    FSLOUTPUTTYPE=NIFTI_GZ
RUN curl --fail --silent --show-error --location --remote-name \
        https://fsl.fmrib.ox.ac.uk/fsldownloads/fslconda/releases/fslinstaller.py \
    && python3 fslinstaller.py -d "${FSLDIR}" -V "${FSL_VERSION}" --no_env --skip_registration \
    && rm fslinstaller.py \
    && test -x "${FSLDIR}/bin/eddy_cpu"

# Unpacked whole: the usual lists of files to leave out drop the hippocampal atlas. An archive's top folder
# is `freesurfer` or `./freesurfer`, so no number of leading components can be stripped from all.
ENV FREESURFER_HOME=/opt/freesurfer
RUN curl --fail --silent --show-error --location \
        "https://surfer.nmr.mgh.harvard.edu/pub/dist/freesurfer/${FREESURFER_VERSION}/freesurfer-linux-ubuntu22_amd64-${FREESURFER_VERSION}.tar.gz" \
        | tar --extract --gzip --no-same-owner --no-overwrite-dir --directory "${FREESURFER_HOME%/freesurfer}" \
    && chmod -R a+rX "${FREESURFER_HOME}" \
    && test -x "${FREESURFER_HOME}/bin/segment_subregions" \
    && test -d "${FREESURFER_HOME}/average/HippoSF/atlas"
ENV FREESURFER=${FREESURFER_HOME} \
    FS_LICENSE=/license.txt \
    MNI_DIR=${FREESURFER_HOME}/mni \
    MINC_BIN_DIR=${FREESURFER_HOME}/mni/bin \
    MINC_LIB_DIR=${FREESURFER_HOME}/mni/lib \
    MNI_DATAPATH=${FREESURFER_HOME}/mni/data \
    MNI_PERL5LIB=${FREESURFER_HOME}/mni/share/perl5 \
    PERL5LIB=${FREESURFER_HOME}/mni/share/perl5 \
    PATH=${PATH}:${FSLDIR}/share/fsl/bin:${FREESURFER_HOME}/bin:${FREESURFER_HOME}/mni/bin


# What a build without --target gives.
FROM default
