"""How values pass between the classes of a Java back end: entities, VOs, DTOs and mappers."""
