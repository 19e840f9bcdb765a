from .group.report import write_group_report as write_group_report
from .participant.report import write_participant_report as write_participant_report
from .person.page import person_pages as person_pages
